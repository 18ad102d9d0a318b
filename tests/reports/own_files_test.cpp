// Stalemate replaces and deletes only what it wrote.
#include "reports/storage/own_files.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "corpus/errors.hpp"
#include "corpus/storage/files.hpp"
#include "reports/page/page.hpp"
#include "reports/storage/conformance_store.hpp"
#include "reports/storage/finding_store.hpp"
#include "reports/storage/provenance.hpp"
#include "reports/text/junit.hpp"
#include "tests/reports/samples.hpp"
#include "tests/support/binary.hpp"

namespace stalemate {
namespace {

namespace fs = std::filesystem;

TEST(OwnFiles, AnEditedOrForeignFileStaysAndGetsTheNewVersionBesideIt) {
  const ScratchFolder folder;
  write_own(folder / "a.md", "first");
  EXPECT_EQ(write_own(folder / "a.md", "second"), folder / "a.md");
  write_file(folder / "a.md", "second, edited");
  write_file(folder / "a.new.md", "never Stalemate's");
  write_own(folder / "a.md", "third");
  EXPECT_EQ(write_own(folder / "a.md", "fourth"), folder / "a.new2.md");
  remove_own(folder / "a.md");
  remove_own(folder / "a.new.md");
  EXPECT_EQ(read_file(folder / "a.md"), "second, edited");
  EXPECT_EQ(read_file(folder / "a.new.md"), "never Stalemate's");
  EXPECT_EQ(read_file(latest_version(folder / "a.md")), "fourth");
  remove_own(folder / "a.new2.md");
  EXPECT_EQ(latest_version(folder / "a.md"), folder / "a.md");
}

TEST(OwnFiles, AReportIsKnownWithoutTheRecord) {
  const ScratchFolder folder;
  for (const std::string& report : {write_page({}, {}), fill_page("conformance.html", "{}"), write_junit("replay", {}),
                                    conformance_junit({}), conformance_document({}), std::string()}) {
    write_file(folder / "file", report);
    EXPECT_TRUE(may_replace(folder / "file")) << report.substr(0, 200);
  }
  for (const std::string& other : {write_junit("pytest", {}), std::string("<!doctype html>\n<title>Stalemate</title>"),
                                   read_file("corpus/regressions/function_defaults.json")}) {
    write_file(folder / "file", other);
    EXPECT_THROW(require_replaceable(folder / "file", "--junit"), InputError) << other;
  }
  EXPECT_FALSE(may_replace(folder.path()));
}

TEST(OwnFiles, ConformLeavesAForeignPageAndJUnitFile) {
  const ScratchFolder folder;
  for (const char* name : {"report.html", "junit.xml"}) write_file(folder / name, "mine");
  save_conformance(folder.path(), {});
  for (const char* name : {"report.html", "junit.xml"}) EXPECT_EQ(read_file(folder / name), "mine");
  EXPECT_THAT(read_file(folder / "report.new.html"), testing::HasSubstr("Stalemate conformance"));
}

TEST(OwnFiles, SavingAFindingAgainKeepsEditsAlsoInAFolderWithoutARecord) {
  for (const bool has_record : {true, false}) {
    const ScratchFolder campaign;
    FindingReport report = stale_dtype_report();
    const fs::path folder = save_finding(campaign.path(), report);
    if (!has_record) fs::remove(folder / ".stalemate-written");
    for (const char* name : {"issue.md", "repro.py"}) write_file(folder / name, "edited");
    report.reproducer = "shorter";
    save_finding(campaign.path(), report);
    for (const char* name : {"issue.md", "repro.py"}) EXPECT_EQ(read_file(folder / name), "edited");
    EXPECT_THAT(read_file(folder / "issue.new.md"), testing::HasSubstr("shorter"));
    EXPECT_FALSE(fs::exists(folder / "case.new.json"));
    EXPECT_EQ(load_finding(folder).reproducer, "shorter");
  }
}

TEST(OwnFiles, TwoModelsWithOneFileNameHaveAFindingEach) {
  const ScratchFolder campaign;
  FindingReport report = stale_dtype_report();
  report.reduced = {.program = {.model = UserModel{.file = "model.py", .name = "Model"}}, .history = {Call{}}};
  report.finding.model = "model.py:Model";
  for (const char* file : {"a/model.py", "b/model.py", "b/../a/model.py"}) {
    add_provenance(report, {.python = "/nowhere", .models = {campaign / file}});
    save_finding(campaign.path(), report);
  }
  EXPECT_EQ(load_findings(campaign.path()).reports.size(), 2);
}

}  // namespace
}  // namespace stalemate
