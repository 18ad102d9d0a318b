// The commands that take several versions: replay's matrix, promote and export.
#include <fmt/format.h>
#include <gtest/gtest.h>
#include <nlohmann/json.hpp>

#include "corpus/storage/codec.hpp"
#include "corpus/storage/files.hpp"
#include "corpus/storage/json.hpp"
#include "fuzz/triage/cause.hpp"
#include "fuzz/versions/version_matrix.hpp"
#include "reports/reproducer/pytest_file.hpp"
#include "reports/storage/finding_store.hpp"
#include "tests/support/binary.hpp"
#include "tests/support/stored_cases.hpp"
#include "tests/support/targets.hpp"

namespace stalemate {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;

// A real bug on the `eager` backend, which the newest version has fixed.
constexpr const char* kFixedBug = "corpus/regressions/function_defaults.json";

// That bug as a campaign would have stored it.
FindingReport fixed_bug_as_found() {
  FindingReport report{
      .finding = {.signature = "stale value in dynamo-guard after a default argument", .reproduces = true},
      .reduced = load_case(kFixedBug),
      .reproducer = "raise SystemExit('DIVERGES as the finding says')\n"};
  report.reduced.origin = Origin::campaign;
  report.reduced.expectations.clear();
  report.reduced.issue.reset();
  return report;
}

TEST(VersionMatrix, ShowsWhatAnUpgradeGains) {
  const ScratchFolder folder;
  write_file(folder / "bug.json", print_case(fixed_bug_as_found().reduced));
  write_file(folder / "sound é.json", print_case(unary_case("abs")));
  const Completed run = run_stalemate({"replay", folder.path(), "--python", provision_torch(kOldTorch), "--torch",
                                       std::string(kNewestTorch), "--json", "--junit", folder / "junit.xml"});
  ASSERT_EQ(run.exit_code, 1) << run.err;
  EXPECT_TRUE(
      run.out.starts_with(fmt::format("2.10.0             2.14.1  case\n"
                                      "value (REGRESSED)  agrees  {}\n"
                                      "agrees             agrees  {}\n",
                                      folder / "bug.json", folder / "sound é.json")))
      << run.out;
  EXPECT_TRUE(run.out.contains("From 2.10.0 to 2.14.1: 1 gained, 0 lost")) << run.out;
  const json line = json::parse(run.last_line());
  EXPECT_EQ(line["cases"], 2);
  EXPECT_EQ(line["unexpected"], 1);
  EXPECT_EQ(line["upgrades"][0]["gained"], json::array({folder / "bug.json"}));
  EXPECT_TRUE(read_file(folder / "junit.xml").contains(R"(tests="4" failures="1")"));
  EXPECT_TRUE(read_file(folder / "junit.xml").contains("bug.json [2.10.0]"));
}

TEST(VersionMatrix, ASkippedCaseIsNeitherAGainNorALoss) {
  const auto result = [](const char* file, std::optional<Kind> kind) {
    return Replayed{.file = file, .outcome = Outcome::as_expected, .kind = kind};
  };
  const std::vector<VersionColumn> columns = {
      {.label = "old", .results = {result("a", {}), result("b", Kind::value), result("c", Kind::value)}},
      {.label = "new",
       .results = {result("a", Kind::crash), result("b", Kind::dtype), {.file = "c", .detail = "no backend"}}}};
  const std::string text = write_matrix(columns);
  EXPECT_TRUE(text.ends_with("From old to new: 0 gained, 1 lost, 1 changed\n  lost     a\n  changed  b\n")) << text;
  EXPECT_TRUE(text.contains("new: skipped      c: no backend\n")) << text;
}

TEST(Replay, HoldsACaseToItsStoredDivergenceOnItsOwnBackend) {
  const ScratchFolder folder;
  write_file(folder / "plus.py", R"(import torch
for name in "one", "twin":
    torch._dynamo.register_backend(lambda graph, _: lambda *xs: [y + 1 for y in graph(*xs)], name=name))");
  Case subject = unary_case("abs", "one");
  save_finding(folder / "out", {.finding = {.signature = "value"}, .reduced = subject});
  const std::vector<std::string> words = {"replay", folder / "out", "--import", folder / "plus.py", "--json"};
  const Completed found = run_stalemate(words);
  EXPECT_TRUE(found.exit_code == 1 && found.out.starts_with("STILL FAILS") && !found.out.contains("REGRESSED"))
      << found.out;

  const auto seen = from_json<std::vector<SeenDivergence>>(Json::parse(found.last_line())["results"][0]["seen"]);
  const auto store = [&](const char* name, const std::function<void(std::vector<SeenDivergence>&)>& change) {
    subject.expectations = {{.diverges = "value", .seen = seen}};
    change(subject.expectations[0].seen);
    write_file(folder / fmt::format("kept/{}.json", name), print_case(subject));
  };
  store("a_same", [](auto&) {});
  store("b_without_record", [](auto& record) { record.clear(); });
  store("c_other_value", [](auto& record) { record[0].elements[0].compiled = "100"; });
  store("d_fewer_elements", [](auto& record) { --record[0].differing; });
  store("e_other_path", [](auto& record) { record[0].path = "result[1]"; });
  const auto unexpected_on = [&](const char* backend) {
    const Completed run =
        run_stalemate({"replay", folder / "kept", words[2], words[3], "--json", "--backend", backend});
    std::string marks;
    for (const json& result : json::parse(run.last_line())["results"].get<std::vector<json>>())
      marks += result["outcome"] == "regressed" ? 'x' : '.';
    return marks;
  };
  EXPECT_EQ(unexpected_on("one"), "..xxx");
  EXPECT_EQ(unexpected_on("twin"), "xxxxx");

  const Completed refused =
      run_stalemate({"replay", "--junit", folder / "kept/a_same.json", folder / "kept/b_without_record.json"});
  EXPECT_TRUE(refused.exit_code == 2 && refused.err.contains("a_same.json exists")) << refused.err;
}

TEST(Promote, MeasuresAFindingAndMakesItAKnownIssue) {
  const ScratchFolder folder;
  FindingReport report = fixed_bug_as_found();
  save_finding(folder / "out", report);
  write_file(folder / "out/corpus/other.json", print_case(unary_case("abs")));
  const std::vector<std::string> words = {"promote", folder / "out", "--to",       folder / "kept",
                                          "--name",  "defaults",     "--upstream", "https://example.org/1",
                                          "--torch", "2.14.1",       "--torch",    "2.10.0"};
  const Completed run = run_stalemate(words);
  ASSERT_EQ(run.exit_code, 0) << run.err;
  EXPECT_EQ(run.last_line(), folder / "kept/defaults.json: agrees on 2.14.1, value on 2.10.0");

  Case kept = load_case(folder / "kept/defaults.json");
  const std::string promoted = print_case(kept);
  ASSERT_TRUE(kept.issue && kept.expectations.size() == 1);
  EXPECT_EQ(kept.expectations[0].until + " " + kept.expectations[0].diverges, "2.10.0 value");
  EXPECT_EQ(kept.issue->title + " " + kept.issue->upstream, report.finding.signature + " https://example.org/1");
  EXPECT_EQ(signature_of(kept.issue->causes.at(0), true),
            "stale value in dynamo-guard after a changed default argument");

  // `derive` gives the same to a file that was stored without it.
  kept.issue->causes.clear();
  kept.expectations[0].seen.clear();
  write_file(folder / "kept/defaults.json", print_case(kept));
  EXPECT_EQ(run_stalemate({"derive", folder / "kept", "--torch", "2.10.0"}).exit_code, 0);
  EXPECT_EQ(read_file(folder / "kept/defaults.json"), promoted);

  EXPECT_TRUE(run_stalemate(words).err.contains("defaults.json exists. Give --force"));
}

TEST(Promote, RefusesBeforeItStartsPyTorch) {
  const ScratchFolder folder;
  write_file(folder / "twin/function_defaults.json", read_file(kFixedBug));
  const std::vector<std::pair<std::vector<std::string>, std::string>> mistakes = {
      {{"--name", "../outside"}, "cannot name a case"},
      {{"--upstream", "javascript:alert(1)"}, "is not a web link"},
      {{"--title", "two\nlines"}, "control character"},
      {{folder / "twin"}, "two cases would both become"},
      {{folder / "twin", "--title", "A title"}, "are for one finding, and here are 2"},
  };
  for (auto [words, cause] : mistakes) {
    words.insert(words.begin(), {"promote", "--to", folder / "kept", "--python", "/nowhere", kFixedBug});
    const Completed run = run_stalemate(words);
    EXPECT_EQ(run.exit_code, 2);
    EXPECT_TRUE(run.err.contains(cause)) << run.err;
  }
  EXPECT_FALSE(fs::exists(folder / "kept"));
}

TEST(Export, WritesTestsThatFailWhereTheBugIs) {
  const ScratchFolder folder;
  const fs::path finding = save_finding(folder / "out", fixed_bug_as_found());
  write_file(folder / "sound.json", print_case(unary_case("abs")));
  write_file(folder / "elsewhere.json", print_case(unary_case("abs", "nonesuch")));
  const Completed run = run_stalemate({"export", kFixedBug, folder / "sound.json", folder / "elsewhere.json", finding,
                                       "--out", folder / "test_it.py", "--torch", "2.10.0", "--json"});
  EXPECT_EQ(run.exit_code, 2);
  EXPECT_TRUE(run.err.contains("elsewhere.json is left out: the target has no backend nonesuch")) << run.err;
  ASSERT_EQ(json::parse(run.last_line())["tests"], 3);

  const Completed tests = run_program({provision_torch(kOldTorch), folder / "test_it.py"});
  for (const char* text : {"Ran 3 tests", "FAILED (failures=2)", "FAIL: test_function_defaults", "DIVERGES in result",
                           "DIVERGES as the finding says"}) {
    EXPECT_TRUE(tests.err.contains(text)) << text << "\n" << tests.err;
  }
  EXPECT_EQ(run_program({provision_torch(kOldTorch), folder / "test_it.py", "-k", "sound"}, {"TORCH_COMPILE_DISABLE=1"})
                .exit_code,
            2);
}

TEST(Export, NamesRemarksAndScriptsStayWhatTheyAre) {
  const ScratchFolder folder;
  const std::string script = R"py(assert len('''a\n''' + "''''" + '\\') == 7, __file__)py"
                             "\n";
  const ExportedTest test{
      .name = "(): exit(9) #\n", .remarks = {"a\nexit(9)", "b\rexit(9)", "\xff'''"}, .script = script};
  write_file(folder / "test_it.py", write_pytest_file(std::array{test, test}));
  const Completed run = run_program({provision_torch(kNewestTorch), folder / "test_it.py"});
  EXPECT_EQ(run.exit_code, 0) << run.err;
  EXPECT_TRUE(run.err.contains("Ran 2 tests")) << run.err;
}

}  // namespace
}  // namespace stalemate
