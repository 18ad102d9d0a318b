#include <algorithm>
#include <csignal>

#include <fmt/format.h>
#include <gtest/gtest.h>
#include <nlohmann/json.hpp>

#include "corpus/storage/codec.hpp"
#include "corpus/storage/files.hpp"
#include "fuzz/versions/replay.hpp"
#include "harness/pool/provision.hpp"
#include "reports/storage/campaign_report.hpp"
#include "tests/support/binary.hpp"
#include "tests/support/campaigns.hpp"
#include "tests/support/stored_cases.hpp"

namespace stalemate {
namespace {

namespace fs = std::filesystem;
using Words = std::vector<std::string>;

// With it, every backend computes neg for abs.
constexpr const char* kAbsFault = "fuzz/cli/self_test_fault.py";

testing::AssertionResult failed_with(const Completed& run, int exit_code, std::string_view message) {
  if (run.exit_code == exit_code && run.err.contains(message)) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "exit " << run.exit_code << ": " << run.err;
}

nlohmann::json json_of(const Completed& run) { return nlohmann::json::parse(run.last_line()); }

std::string store(const ScratchFolder& folder, std::string_view name, Case subject, const std::string& diverges = "") {
  if (!diverges.empty()) subject.expectations = {{.diverges = diverges}};
  write_file(folder / name, print_case(subject));
  return folder / name;
}

// Stands in for micromamba: it counts its runs, and makes an interpreter that cannot start.
Words environment_with_installer(const ScratchFolder& folder) {
  write_file(folder / "bin/micromamba", R"sh(#!/bin/sh
echo "$@" >>"$STALEMATE_CACHE/runs"
while [ "$1" != --prefix ]; do shift; done
sleep 0.3
mkdir -p "$2/bin" && touch "$2/bin/python"
)sh");
  fs::permissions(folder / "bin/micromamba", fs::perms::owner_all);
  return {"STALEMATE_CACHE=" + folder.path().string(), fmt::format("PATH={}:/usr/bin:/bin", folder / "bin")};
}

TEST(CommandLine, PrintsItsVersionAndHelpWithExamples) {
  EXPECT_TRUE(run_stalemate({"--version"}).out.starts_with("stalemate 0."));
  for (const char* command : {"fuzz", "conform", "replay", "promote", "export", "reduce", "show", "report", "minimize",
                              "merge", "submit", "doctor"}) {
    const Completed run = run_stalemate({command, "--help"});
    EXPECT_EQ(run.exit_code, 0);
    EXPECT_TRUE(run.out.contains(fmt::format("\n  stalemate {}", command))) << run.out;
    EXPECT_EQ(run_stalemate({"help", command}).out, run.out);
  }
}

TEST(CommandLine, BadUsageExitsWithTwoAndItsCause) {
  const ScratchFolder empty;
  const std::vector<std::pair<Words, std::string>> mistakes = {
      {{}, "name a command"},
      {{"relpay"}, "Did you mean \"replay\"?"},
      {{"doc"}, "Did you mean \"doctor\"?"},
      {{"fuzz", "--tiem", "5m"}, "there is no option --tiem. Did you mean --time?"},
      {{"--verison"}, "Did you mean --version?"},
      {{"xylophone"}, "See stalemate --help"},
      {{"fuzz", "--colour"}, "--colour"},
      {{"fuzz", "--time", "soon"}, "such as 90s"},
      {{"fuzz", "--time", "0"}, "such as 90s"},
      {{"fuzz", "--time", "-5m"}, "such as 90s"},
      {{"fuzz", "--time", "30m1h"}, "such as 90s"},
      {{"fuzz", "--jobs", "0"}, "from 1 to"},
      {{"fuzz", "--seed", "-1"}, "from 0 to"},
      {{"fuzz", "--out", ""}, "--out"},
      {{"fuzz", "--seeds", empty.path()}, "there is no case in"},
      {{"fuzz", "--import", "missing.py"}, "missing.py"},
      {{"fuzz", "--path", "exprot"}, "Did you mean \"export\"?"},
      {{"check", "model.py", "--dtype", "fp16,", "flaot32"}, "Did you mean \"float32\"?"},
      {{"fuzz", "--path", "onnx"}, "not one of compile, export, aoti"},
      {{"fuzz", "--path", "export", "--backend", "eager"}, "export has no backend"},
      {{"doctor", "--device", "cuda\"); exit("}, "like cpu, cuda or cuda:1"},
      {{"doctor", "--torch", "../2"}, "not a PyTorch version"},
      {{"doctor", "--torch", "2.10.0", "--python", "python"}, "excludes"},
      {{"replay"}, "PATH is required"},
      {{"replay", empty.path()}, "there is no case in"},
      {{"replay", "missing.json"}, "missing.json: No such file"},
      {{"show", "LICENSE"}, "LICENSE: at line 1, column 1: not JSON"},
      {{"show", "/dev/zero"}, "not a regular file"},
      {{"report", empty.path()}, "holds no campaign"},
  };
  for (const auto& [words, cause] : mistakes) EXPECT_TRUE(failed_with(run_stalemate(words), 2, cause)) << cause;
}

TEST(CommandLine, ReadsValuesAsPeopleTypeThem) {
  const auto cells = [](const std::string& first, const std::string& second) {
    return run_stalemate({"conform", "--list", "--ops", "sin, cos", "--dtypes", first, second});
  };
  const Completed plain = cells("float16,bfloat16,int64", "--knobs=none");
  EXPECT_TRUE(plain.out.contains("cos/bfloat16")) << plain.err;
  EXPECT_EQ(cells("fp16, BF16,torch.long", "--knobs=none").out, plain.out);
  EXPECT_EQ(cells("torch.float16,", "bf16").out, cells("half", "--dtype=bfloat16").out);

  const std::string python = provision_torch(kNewestTorch);
  const std::string environment = fs::path(python).parent_path().parent_path();
  for (const auto& [time, target] : std::vector<std::pair<std::string, std::string>>{
           {"90min", "--torch=2.14"}, {"1.5 hours", "--python=" + environment}, {"1:30:00", "--torch=v2.14.1"}}) {
    const Completed run = run_stalemate({"submit", "--dry-run", "--shards=1", "--time", time, target});
    EXPECT_TRUE(run.out.contains("--time=105 ") && run.out.contains("--python=" + python)) << run.out << run.err;
  }
}

TEST(CommandLine, AFailedWriteToStandardOutputFailsTheCommand) {
  for (const std::string line : {"--help >/dev/full", "conform --list --ops sin >/dev/full", "--version >&-"})
    EXPECT_TRUE(failed_with(run_program({"sh", "-c", R"("$0" )" + line, stalemate_binary()}), 2, "cannot write"));
}

TEST(CommandLine, AnUnusableTargetExitsWithThree) {
  const ScratchFolder folder;
  EXPECT_TRUE(failed_with(run_stalemate({"doctor", "--python", folder / "python"}), 3, folder / "python"));
  EXPECT_TRUE(failed_with(run_stalemate({"doctor"}, {"STALEMATE_CACHE=" + folder.path().string(), "PATH=/nowhere"}), 3,
                          "needs micromamba, mamba or conda"));
  EXPECT_TRUE(failed_with(run_stalemate({"fuzz", "--backend", "nonesuch", "--cases", "1", "--out", folder / "out"}), 3,
                          "aot_eager"));
}

TEST(CommandLine, EachUnusableTargetGetsAdviceBeforeTheSlowPartOfStartUp) {
  const ScratchFolder folder;
  const std::string python = provision_torch(kNewestTorch);
  ASSERT_EQ(run_program({python, "-m", "venv", "--without-pip", folder / "venv"}).exit_code, 0);
  // Like a gcc that was installed without C++.
  write_file(folder / "c-only", "#!/bin/sh\n[ \"$1\" = --version ] && echo 'g++ 12'\n");
  fs::permissions(folder / "c-only", fs::perms::owner_all);
  const std::string cache = "STALEMATE_CACHE=" + (folder / "cache");
  const std::string subject = store(folder, "case.json", unary_case("abs", "inductor"));

  StalemateProcess no_torch({"replay", subject, "--python", folder / "venv/bin/python"}, {cache});
  StalemateProcess old_torch({"replay", subject, "--torch", "2.9.1"}, {cache});
  StalemateProcess no_compiler({"replay", subject, "--python", python}, {cache, "CXX=/nowhere/g++"});
  StalemateProcess bad_compiler({"replay", subject, "--python", python}, {cache, "CXX=" + (folder / "c-only")});
  StalemateProcess no_backend({"replay", subject, "--python", python, "--backend", "nonesuch"}, {cache});
  EXPECT_TRUE(failed_with(no_torch.wait(), 3, "Give --python an interpreter that has PyTorch"));
  EXPECT_TRUE(failed_with(old_torch.wait(), 3, "too old. Give --torch 2.10 or later"));
  EXPECT_TRUE(failed_with(no_compiler.wait(), 3, "found none. Install g++"));
  EXPECT_TRUE(failed_with(bad_compiler.wait(), 3, "name a working C++ compiler"));
  EXPECT_TRUE(failed_with(no_backend.wait(), 3, "Register it with --import"));
  EXPECT_FALSE(fs::exists(folder / "cache")) << "something was installed, probed or precompiled";
}

TEST(CommandLine, SaysWhichKnownIssuesCannotMatch) {
  const ScratchFolder folder;
  Case unmeasured = unary_case("abs");
  unmeasured.issue = KnownIssue{.title = "A title"};
  store(folder, "a.json", unmeasured);
  store(folder, "b.json", unary_case("abs"));
  write_file(folder / "c\x1b.json", "{");
  const Completed run = run_stalemate({"reduce", folder / "b.json", "--known", folder.path(), "--python", "/nowhere"});
  for (const char* text :
       {"a.json is expected to diverge on no version", "b.json has no \"issue\"", "c\\x1b.json: at line 1"}) {
    EXPECT_TRUE(run.err.contains(text)) << run.err;
  }
}

TEST(Provision, TwoProcessesReplaceAnInterruptedEnvironmentOnce) {
  const ScratchFolder cache;
  const Words environment = environment_with_installer(cache);
  write_file(cache / "envs/torch-2.13.0/bin/python", "");
  write_file(cache / "envs/torch-2.13.0/leftover", "");

  StalemateProcess first({"doctor", "--torch", "2.13.0"}, environment);
  run_stalemate({"doctor", "--torch", "2.13.0"}, environment);
  first.wait();

  const std::string runs = read_file(cache / "runs");
  EXPECT_EQ(std::ranges::count(runs, '\n'), 1) << runs;
  EXPECT_TRUE(runs.contains("--channel conda-forge --override-channels pytorch=2.13.0=cpu*")) << runs;
  EXPECT_FALSE(fs::exists(cache / "envs/torch-2.13.0/leftover"));
}

TEST(Show, PrintsTheCaseAsPython) {
  const ScratchFolder folder;
  store(folder, "case.json", unary_case("abs"));
  const Completed run = run_stalemate({"show", folder.path()});
  EXPECT_EQ(run.exit_code, 0) << run.err;
  EXPECT_TRUE(run.out.contains("torch.abs(x0)")) << run.out;
}

TEST(Replay, HoldsEachCaseAgainstItsExpectation) {
  const ScratchFolder folder;
  Case uncalled = unary_case("abs");
  uncalled.history.clear();
  store(folder, "1.json", unary_case("neg"));
  store(folder, "2.json", unary_case("abs"), "value");
  store(folder, "3.json", unary_case("abs"));
  store(folder, "4.json", unary_case("abs"), "dtype");
  store(folder, "5.json", unary_case("neg"), "value");
  store(folder, "6.json", unary_case("neg", "nonesuch"));
  store(folder, "7.json", uncalled);

  const Completed run =
      run_stalemate({"replay", "--import", kAbsFault, folder.path(), "--json", "--junit", folder / "junit.xml"});
  ASSERT_EQ(run.exit_code, 1) << run.err;
  const auto line = json_of(run);
  Words outcomes;
  for (const auto& result : line["results"]) outcomes.push_back(result["outcome"]);
  EXPECT_EQ(outcomes,
            (Words{"as_expected", "as_expected", "regressed", "regressed", "now_fixed", "skipped", "skipped"}));
  EXPECT_EQ(line["cases"], 7);
  EXPECT_EQ(line["calls_compared"], 5);
  EXPECT_EQ(line["diverged"], 3);
  EXPECT_EQ(line["unexpected"], 2);
  EXPECT_TRUE(read_file(folder / "junit.xml").contains(R"(tests="7" failures="2" errors="0" skipped="2")"));
}

TEST(Replay, RunsTheRestAfterABadFileOnTheBackendGiven) {
  const ScratchFolder folder;
  write_file(folder / "a.json", "");
  store(folder, "b.json", unary_case("abs", "nonesuch"));
  const Completed run = run_stalemate({"replay", folder.path(), "--backend", "eager", "--json"});
  ASSERT_TRUE(failed_with(run, 2, "a.json: it is empty"));
  EXPECT_EQ(json_of(run)["results"][0]["outcome"], "as_expected");
}

TEST(Replay, AnAbstentionIsNeitherAPassNorAFix) {
  const StepVerdict agreed{.verdict = Agree{}};
  const StepVerdict fell_back{.verdict = Abstain{Reason::not_compiled}};
  EXPECT_EQ(assess({fell_back}, "").outcome, Outcome::skipped);
  EXPECT_EQ(assess({fell_back}, "").detail, "nothing was compared: not compiled");
  EXPECT_EQ(assess({agreed, fell_back}, "value").outcome, Outcome::skipped);
  EXPECT_EQ(assess({agreed, fell_back}, "").outcome, Outcome::as_expected);
  EXPECT_EQ(assess({{.verdict = Divergence{.kind = Kind::strides}}}, "").outcome, Outcome::minor);
}

TEST(Reduce, WritesAFindingThatReportShows) {
  const ScratchFolder folder;
  const Completed run = run_stalemate({"reduce", store(folder, "case.json", unary_case("abs")), "--import", kAbsFault,
                                       "--out", folder / "out", "--json"});
  ASSERT_EQ(run.exit_code, 0) << run.err;
  const fs::path finding = json_of(run)["folder"].get<std::string>();
  EXPECT_EQ(nlohmann::json::parse(read_file(finding / "finding.json"))["layer"], "dynamo");

  const Completed report = run_stalemate({"report", folder / "out"});
  ASSERT_EQ(report.exit_code, 0) << report.err;
  EXPECT_TRUE(read_file(report.last_line()).contains(json_of(run)["signature"].get<std::string>()));
}

TEST(Doctor, CatchesItsPlantedFaultOnInductor) {
  const Completed run = run_stalemate({"doctor", "--json"});
  ASSERT_EQ(run.exit_code, 0) << run.out << run.err;
  const auto line = json_of(run);
  EXPECT_EQ(line["target"]["torch_version"], "2.14.1");
  EXPECT_EQ(line["vectorized"], true);
  EXPECT_EQ(line["control_agrees"], true);
  EXPECT_EQ(line["fault_caught"], true);
}

TEST(Fuzz, CtrlCEndsWithTheSummary) {
  const ScratchFolder folder;
  StalemateProcess campaign({"fuzz", "--backend", "eager", "--time", "1h30m", "--out", folder.path(), "--json"});
  ASSERT_TRUE(
      eventually([&] { return load_summary(folder.path()).value_or(Summary{.failure = "-"}).failure.empty(); }));
  campaign.send(SIGINT);
  const Completed run = campaign.wait();
  ASSERT_EQ(run.exit_code, 0) << run.err;
  EXPECT_TRUE(run.out.contains("report.html")) << run.out;
  EXPECT_TRUE(run.err.contains(fmt::format("--seed {}", json_of(run)["seed"].dump()))) << run.err;
}

TEST(Fuzz, SigtermEndsItDuringSetUp) {
  const ScratchFolder folder;
  write_file(folder / "slow.py", "import time\ntime.sleep(60)\n");
  StalemateProcess campaign({"fuzz", "--backend", "eager", "--import", folder / "slow.py", "--out", folder / "out"});
  ASSERT_TRUE(campaign.await_progress("Starting PyTorch"));
  campaign.send(SIGTERM);
  EXPECT_EQ(campaign.wait().exit_code, 128 + SIGTERM);
}

}  // namespace
}  // namespace stalemate
