// Whole campaigns that are stopped, starved of disk, sharded and minimised.
#include <algorithm>
#include <csignal>
#include <ranges>

#include <fmt/format.h>
#include <gtest/gtest.h>

#include "corpus/storage/files.hpp"
#include "corpus/storage/store.hpp"
#include "fuzz/campaign/folder.hpp"
#include "fuzz/campaign/slurm.hpp"
#include "harness/os/file_lock.hpp"
#include "harness/os/folders.hpp"
#include "reports/storage/campaign_report.hpp"
#include "reports/storage/finding_store.hpp"
#include "tests/support/binary.hpp"
#include "tests/support/campaigns.hpp"
#include "tests/support/targets.hpp"

namespace stalemate {
namespace {

namespace fs = std::filesystem;
using Words = std::vector<std::string>;

void expect_whole(const fs::path& campaign) {
  EXPECT_TRUE(load_summary(campaign));
  EXPECT_TRUE(collect_cases({&campaign, 1}).problems.empty());
  EXPECT_TRUE(read_file(campaign / "report.html").ends_with("</html>\n"));
  EXPECT_TRUE(load_findings(campaign).problems.empty());
  for (const auto& [file, text] : contents_of(campaign)) EXPECT_FALSE(file.contains(".draft-")) << file;
}

// Runs a script with a small file system at `disk`, in a mount namespace of its own. "$@" is the campaign.
Completed with_small_disk(const fs::path& disk, std::string_view size, const std::string& script,
                          const Words& campaign) {
  fs::create_directories(disk);
  Words words = {
      "unshare", "--map-root-user",
      "--mount", "sh",
      "-c",      fmt::format("mount -t tmpfs -o size={} none {} || exit 99\n{}", size, shell_words({disk}), script),
      "sh",      stalemate_binary()};
  words.insert(words.end(), campaign.begin(), campaign.end());
  return run_program(words);
}

TEST(Campaign, SearchesWhileTheCatalogueIsReadAndKeepsItsTimeForAfterwards) {
  ASSERT_FALSE(shared_catalogue().patterns.empty());
  const ScratchFolder scratch;
  const std::string cache = "STALEMATE_CACHE=" + (scratch / "cache");
  const auto campaign = [&](std::string_view out) {
    Words words =
        faulty_campaign(scratch.path(), scratch / out, {"--time=5s", "--python", provision_torch(kNewestTorch)});
    std::ranges::replace(words, "--jobs=1", "--jobs=2");
    return words;
  };
  StalemateProcess abandoned(campaign("first"), {cache});
  ASSERT_TRUE(abandoned.await_progress("Found: value in dynamo with abs"));
  abandoned.send(SIGTERM);
  EXPECT_EQ(abandoned.wait().exit_code, 0);
  EXPECT_TRUE(eventually([&] { return processes_with(cache).empty(); }, 2));

  // The test takes the part of another run that is reading it.
  const fs::path lock_file = entries_of(scratch / "cache/catalogues").back();
  const fs::path file = lock_file.parent_path() / lock_file.stem();
  discard(file);
  std::optional<FileLock> lock(lock_file);
  ASSERT_TRUE(lock->try_lock());
  StalemateProcess waiting(campaign("second"), {cache});
  ASSERT_TRUE(waiting.await_progress("Found: value in dynamo with abs"));
  const auto summary = [&] { return load_summary(scratch / "second").value(); };
  ASSERT_TRUE(eventually([&] { return summary().elapsed_s > 10; }, 120));
  EXPECT_TRUE(summary().patterns_fired.empty());
  EXPECT_EQ(summary().swept, "");
  fs::copy_file(cache_folder() / "catalogues" / file.filename(), file);
  lock.reset();
  EXPECT_EQ(waiting.wait().exit_code, 0);
  EXPECT_EQ(summary().patterns_fired.size(), shared_catalogue().patterns.size());
  EXPECT_GT(summary().elapsed_s, 15);
}

TEST(Campaign, RunsUntilSigtermAndResumesWithoutRerunningItsCorpus) {
  const ScratchFolder scratch;
  const fs::path out = scratch / "out";
  const std::string marker = "CAMPAIGN=" + out.string();
  StalemateProcess first(faulty_campaign(scratch.path(), out, {}), {marker});
  ASSERT_TRUE(first.await_progress("Found: value in dynamo with abs"));
  const Completed second = run_stalemate(faulty_campaign(scratch.path(), out, {}));
  EXPECT_EQ(second.exit_code, 2);
  EXPECT_TRUE(second.err.contains("another campaign is running")) << second.err;

  // As a scheduler does it: every process, and the campaign's own last.
  for (const int process : processes_with(marker) | std::views::reverse) kill(process, SIGTERM);
  const Completed stopped = first.wait();
  EXPECT_EQ(stopped.exit_code, 0) << stopped.err;
  EXPECT_TRUE(eventually([&] { return processes_with(marker).empty(); }, 2));
  expect_whole(out);
  const Summary before = load_summary(out).value();
  const auto findings = contents_of(out / "findings");

  ASSERT_EQ(run_stalemate(faulty_campaign(scratch.path(), out, {"--cases=1", "--fail-on-new"})).exit_code, 0);
  const Summary after = load_summary(out).value();
  EXPECT_EQ(after.cases, before.cases + 1);
  EXPECT_GE(after.lines_covered, before.lines_covered);
  EXPECT_GE(after.corpus, before.corpus);
  EXPECT_EQ(after.repeats, before.repeats + 1);
  EXPECT_EQ(contents_of(out / "findings"), findings);

  const Completed minimized = run_stalemate({"minimize", out, "--import=fuzz/cli/self_test_fault.py", "--jobs=1"});
  ASSERT_EQ(minimized.exit_code, 0) << minimized.err;
  const Summary least = load_summary(out).value();
  EXPECT_LT(least.corpus, after.corpus);
  EXPECT_GE(least.lines_covered, after.lines_covered);
  EXPECT_EQ(std::ssize(entries_of(out / "corpus")), least.corpus + 1);

  // An edit of the imported file is enough for a recheck.
  write_file(scratch / "self_test_fault.py", "");
  const Completed cured =
      run_stalemate({"fuzz", "--backend=eager", "--jobs=1", "--cases=1", "--seeds", scratch / "seed.json", "--import",
                     scratch / "self_test_fault.py", "--out", out});
  EXPECT_TRUE(cured.out.contains("value in dynamo with abs [fixed in")) << cured.out << cured.err;
}

TEST(Campaign, ABackendThatNeverReturnsIsNotWaitedForOnEveryFinding) {
  const ScratchFolder scratch;
  write_file(scratch / "backend.py", fmt::format(R"(import time, torch
@torch._dynamo.register_backend
def stuck(graph, inputs):
    print(file=open({:?}, "a"), flush=True)
    time.sleep(1e6)
)",
                                                 scratch / "calls"));
  for (int number = 0; number < 5; ++number) {
    FindingReport report = made_up_finding("abs");
    report.finding.signature += std::to_string(number);
    report.finding.imports = {"backend.py"};
    report.reduced.options.backend = "stuck";
    save_finding(scratch / "out", report);
  }
  const Completed run = run_stalemate(
      {"fuzz", "--import", scratch / "backend.py", "--backend=stuck", "--jobs=2", "--drain", "--out", scratch / "out"});
  EXPECT_TRUE(run.err.contains("Cannot tell whether this is fixed: value in dynamo with abs4")) << run.err;
  EXPECT_LE(read_file(scratch / "calls").size(), 4U) << "two findings, each run twice";
}

TEST(Campaign, AFullOutputDiskEndsItWithEveryFileWhole) {
  const ScratchFolder scratch;
  const fs::path out = scratch / "out";
  const fs::path disk = scratch / "disk";
  ASSERT_EQ(run_stalemate(faulty_campaign(scratch.path(), out, {"--cases=1"})).exit_code, 0);
  const auto findings = contents_of(out / "findings");

  const std::string script = fmt::format(R"(cp -a {0}/. {1}; "$@"; status=$?; rm -r {0}; cp -a {1} {0}; exit $status)",
                                         shell_words({out}), shell_words({disk}));
  const Completed full = with_small_disk(disk, "400k", script, faulty_campaign(scratch.path(), disk, {}));
  EXPECT_EQ(full.exit_code, 2);
  EXPECT_TRUE(full.err.contains("Fuzzing PyTorch") && full.err.contains("No space left on device")) << full.err;
  expect_whole(out);

  EXPECT_EQ(run_stalemate(faulty_campaign(scratch.path(), out, {"--cases=1"})).exit_code, 0);
  EXPECT_GT(load_summary(out)->corpus, 1);
  EXPECT_TRUE(std::ranges::includes(contents_of(out / "findings"), findings));
}

TEST(Campaign, AFullTemporaryDiskEndsItWithoutAFalseAlarm) {
  const ScratchFolder scratch;
  const fs::path out = scratch / "out";
  const std::string script = fmt::format(
      R"(TMPDIR={0} "$@" & until [ -e {1} ] || ! kill -0 $!; do sleep 0.1; done; cat /dev/zero >{0}/filler 2>&-; wait $!)",
      shell_words({scratch / "disk"}), shell_words({out / "summary.json"}));
  const Completed full =
      with_small_disk(scratch / "disk", "64m", script, {"fuzz", "--backend=inductor", "--jobs=1", "--out", out});
  EXPECT_EQ(full.exit_code, 2);
  EXPECT_TRUE(full.err.contains("Free some space")) << full.err;
  expect_whole(out);
  EXPECT_EQ(load_summary(out)->findings, 0);
}

TEST(Campaign, AShardDoesNotReduceWhatAnotherHasFound) {
  const ScratchFolder scratch;
  const fs::path out = scratch / "out";
  ASSERT_EQ(run_stalemate(faulty_campaign(scratch.path(), out, {"--shard=0", "--cases=1"})).exit_code, 0);
  const auto first = contents_of(shard_folder(out, 0));
  ASSERT_EQ(run_stalemate(faulty_campaign(scratch.path(), out, {"--shard=1", "--cases=1"})).exit_code, 0);

  const Summary second = load_summary(shard_folder(out, 1)).value();
  EXPECT_EQ(second.adopted_cases, 1);
  EXPECT_EQ(second.adopted_findings, 1);
  EXPECT_EQ(second.repeats, 1);
  EXPECT_EQ(second.findings, 0);
  EXPECT_EQ(contents_of(shard_folder(out, 0)), first);
  EXPECT_EQ(entries_of(out), std::vector{out / "shards"});

  ASSERT_EQ(run_stalemate({"merge", out}).exit_code, 0);
  expect_whole(out);
  EXPECT_EQ(load_summary(out)->cases, 2);
  EXPECT_EQ(load_summary(out)->findings, 1);
}

}  // namespace
}  // namespace stalemate
