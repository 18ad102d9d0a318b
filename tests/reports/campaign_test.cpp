// What a campaign leaves in its folder and on the terminal.
#include <cstdio>
#include <cstdlib>
#include <set>
#include <string>

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <pty.h>
#include <unistd.h>

#include "corpus/errors.hpp"
#include "corpus/storage/codec.hpp"
#include "corpus/storage/files.hpp"
#include "reports/storage/campaign_report.hpp"
#include "reports/storage/documents.hpp"
#include "reports/storage/finding_store.hpp"
#include "reports/text/scrubber.hpp"
#include "reports/text/status.hpp"
#include "tests/reports/samples.hpp"
#include "tests/support/binary.hpp"

namespace stalemate {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;
using testing::Not;
using Names = std::set<std::string>;

Names names_in(const fs::path& folder) {
  Names names;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) names.insert(entry.path().filename());
  return names;
}

TEST(FindingStore, LoadsWhatItSavedInTheOrderFirstSeen) {
  const ScratchFolder campaign;
  FindingReport report = stale_dtype_report();
  report.finding.kind = Kind::requires_grad;
  const fs::path folder = save_finding(campaign.path(), report);
  save_finding(campaign.path(), wrong_value_report());
  EXPECT_EQ(names_in(folder), Names({".stalemate-written", "case.json", "finding.json", "issue.md", "repro.py"}));
  EXPECT_THAT(read_file(folder / "finding.json"),
              HasSubstr("\"kind\": \"requires-grad\",\n  \"severity\": \"silent\",\n  \"stale\": true,\n"));

  const StoredFindings stored = load_findings(campaign.path());
  ASSERT_EQ(stored.problems, std::vector<std::string>());
  ASSERT_EQ(stored.reports.size(), 2);
  EXPECT_EQ(finding_document(stored.reports[0].finding), finding_document(wrong_value_report().finding));
  EXPECT_EQ(finding_document(stored.reports[1].finding), finding_document(report.finding));
  EXPECT_EQ(print_case(stored.reports[1].reduced), print_case(report.reduced));
  EXPECT_EQ(stored.reports[1].reproducer, report.reproducer);
}

TEST(FindingStore, ReplacesAFindingAndLeavesNoDraft) {
  const ScratchFolder campaign;
  FindingReport report = stale_dtype_report();
  const fs::path folder = save_finding(campaign.path(), report);
  report.reproducer = "shorter";
  EXPECT_EQ(save_finding(campaign.path(), report), folder);
  EXPECT_EQ(read_file(folder / "repro.py"), "shorter");
  EXPECT_EQ(names_in(campaign.path()), Names({"findings"}));
  EXPECT_EQ(names_in(campaign.path() / "findings").size(), 1);
}

TEST(FindingStore, LeavesNothingWhenItCannotSave) {
  const ScratchFolder campaign;
  write_file(campaign.path() / "findings", "a file in the way");
  EXPECT_THROW(save_finding(campaign.path(), stale_dtype_report()), InputError);
  EXPECT_EQ(names_in(campaign.path()), Names({"findings"}));
  EXPECT_EQ(load_findings(campaign.path()).problems.size(), 1);
}

TEST(FindingStore, ReportsABrokenFolderAndLoadsTheRest) {
  const ScratchFolder campaign;
  EXPECT_TRUE(load_findings(campaign.path()).problems.empty());
  const fs::path broken = save_finding(campaign.path(), stale_dtype_report()) / "finding.json";
  save_finding(campaign.path(), wrong_value_report());
  for (const char* text : {"", R"({"signature": "cut)", "{}", "{\"kind\": 3}"}) {
    write_file(broken, text);
    const StoredFindings stored = load_findings(campaign.path());
    EXPECT_EQ(stored.reports.size(), 1);
    EXPECT_THAT(stored.problems, testing::ElementsAre(HasSubstr(broken.string())));
  }
}

TEST(FindingStore, FolderNamesAreReadableSafeAndDistinct) {
  EXPECT_TRUE(
      folder_name(stale_dtype_report().finding).starts_with("stale-dtype-in-fx-graph-cache-after-default_dtype"));
  Names names;
  const std::string longer(500, 'x');
  for (const std::string& signature : Names{"", "..", "../a/b", "a b", "a\xff b", longer + "1", longer + "2"}) {
    const std::string name = folder_name({.signature = signature});
    EXPECT_THAT(name, testing::MatchesRegex("[a-z0-9_][a-z0-9_-]{0,79}"));
    EXPECT_TRUE(names.insert(name).second) << name;
  }
}

TEST(FindingStore, PublishedFilesDoNotGiveTheMachineAway) {
  const ScratchFolder campaign;
  const Identity identity = local_identity();
  ASSERT_FALSE(identity.hosts.empty());
  FindingReport report = stale_dtype_report();
  report.finding.severity = Severity::loud;
  const std::string leak = (campaign.path() / "kernel.cpp").string() + " on " + identity.hosts.front() + ".\xff";
  report.finding.signature = report.finding.divergence.compiled = report.finding.trials[0].result = leak;
  report.finding.evidence = {leak};
  const fs::path folder = save_finding(campaign.path(), report);
  for (const fs::path& file : {folder / "issue.md", folder / "finding.json", save_page(folder, {}, {report})}) {
    EXPECT_THAT(read_file(file), HasSubstr("kernel.cpp on "));
    EXPECT_THAT(read_file(file), Not(HasSubstr(campaign.path().filename().string())));
  }
  EXPECT_EQ(finding_folder(campaign.path(), load_findings(campaign.path()).reports.at(0).finding), folder);
}

TEST(CampaignReport, SummarySurvivesTheDisk) {
  const ScratchFolder campaign;
  EXPECT_FALSE(load_summary(campaign.path()).has_value());
  save_summary(campaign.path(), sample_summary());
  EXPECT_EQ(summary_document(load_summary(campaign.path()).value_or(Summary())), summary_document(sample_summary()));
  write_file(campaign.path() / "summary.json", "{\"cases\": ");
  EXPECT_THROW(load_summary(campaign.path()), InputError);
}

TEST(CampaignReport, JsonLineHasTheCountsAlone) {
  const std::string line = summary_line(sample_summary());
  for (const std::string key : {"cases", "valid_cases", "calls_compared", "ops_compiled", "distinct_ops",
                                "distinct_knobs", "findings", "cpu_s", "triage_cpu_s", "vectorized"}) {
    EXPECT_THAT(line, HasSubstr('"' + key + "\":"));
  }
  for (const char* unwanted : {"\n", "timeline", "ops_by_dtype", "knobs_by_value"}) {
    EXPECT_THAT(line, Not(HasSubstr(unwanted)));
  }
}

TEST(CampaignReport, ClosingSummarySaysWhatWasFoundAndWhere) {
  const std::string text =
      closing_summary("out", sample_summary(), {report_full_of("a\x1b"), stale_dtype_report(), wrong_value_report()});
  std::size_t at = 0;
  for (const char* expected :
       {"Ran 1,200 cases on PyTorch 2.10.0 in 2m00s", "Inductor applied 1 of its 2 patterns.",
        "40  ill_conditioned: rounding", "10  not_compiled",
        "2 silent findings:", "var_mean [flaky 2/5, unverified]\n    out/findings/value-in-inductor",
        "default_dtype [known]", "1 loud finding:\n  a\\x1b [intended", "Report: out/report.html"}) {
    at = text.find(expected, at);
    ASSERT_NE(at, std::string::npos) << "missing or out of order: " << expected << "\n" << text;
  }
  EXPECT_THAT(closing_summary("out", {}, {}), HasSubstr("No findings."));
}

// Two updates a second apart, with a message between them. Closes the stream.
void show_progress(std::FILE* stream) {
  {
    Status status(stream);
    Summary summary = sample_summary();
    status.update(summary, 65);
    status.say("found");
    summary.elapsed_s += 1;
    status.update(summary, 64);
  }
  EXPECT_EQ(std::fclose(stream), 0);
}

TEST(Status, WritesAPlainLineNowAndThenToAFile) {
  const ScratchFolder campaign;
  const fs::path log = campaign.path() / "log";
  std::FILE* stream = std::fopen(log.c_str(), "w");
  ASSERT_NE(stream, nullptr);
  show_progress(stream);
  EXPECT_EQ(read_file(log), "2m00s | 1,200 cases | 10.0/s | 15,000 lines covered | 2 findings | 1m05s left\nfound\n");
}

TEST(Status, RedrawsOneLineThatFitsTheTerminal) {
  setenv("TERM", "xterm", 1);
  int screen = -1;
  int terminal = -1;
  const winsize size{.ws_col = 40};
  ASSERT_EQ(openpty(&screen, &terminal, nullptr, nullptr, &size), 0);
  show_progress(fdopen(terminal, "w"));
  std::string shown;
  for (char letter = 0; read(screen, &letter, 1) == 1;) shown += letter;
  close(screen);
  EXPECT_EQ(shown,
            "\r\x1b[K1,200 cases | 2 findings | 1m05s left"
            "\r\x1b[Kfound\r\n1,200 cases | 2 findings | 1m05s left"
            "\r\x1b[K1,200 cases | 2 findings | 1m04s left\r\x1b[K");
}

}  // namespace
}  // namespace stalemate
