// Shards, `merge` and `submit`. tests/long/ runs real shards, and tests/cluster/ a real Slurm.
#include <gtest/gtest.h>

#include "corpus/storage/codec.hpp"
#include "corpus/storage/files.hpp"
#include "fuzz/campaign/folder.hpp"
#include "fuzz/campaign/peers.hpp"
#include "fuzz/campaign/slurm.hpp"
#include "fuzz/search/corpus.hpp"
#include "fuzz/versions/recheck.hpp"
#include "harness/os/folders.hpp"
#include "reports/storage/campaign_report.hpp"
#include "reports/storage/finding_store.hpp"
#include "tests/support/binary.hpp"
#include "tests/support/campaigns.hpp"
#include "tests/support/stored_cases.hpp"
#include "tests/support/targets.hpp"

namespace stalemate {
namespace {

namespace fs = std::filesystem;

// A campaign of `cases` cases, one of them in its corpus, with a finding for `op`.
Summary make_campaign(const fs::path& folder, const std::string& id, std::int64_t cases, const std::string& op,
                      const std::string& version = "2.14.1") {
  const Summary summary{.cases = cases,
                        .elapsed_s = static_cast<double>(cases),
                        .id = id,
                        .target = {.torch_version = version},
                        .ops_by_dtype = {{op, {{"float32", cases}}}}};
  save_summary(folder, summary);
  save_finding(folder, made_up_finding(op, version));
  Corpus(folder, version).offer(fingerprint(unary_case(op)), unary_case(op), {1, fingerprint(unary_case(op)) >> 1U});
  return summary;
}

TEST(Shards, FollowAGrowingCorpusWithoutCopyingIt) {
  const ScratchFolder shared;
  Corpus own(shared / "0", "2.14.1");
  EXPECT_TRUE(own.follow(shared / "1").empty());
  Corpus other(shared / "1", "2.14.1");
  own.offer(1, unary_case("abs"), {10});
  other.offer(2, unary_case("abs"), {10});
  other.offer(3, unary_case("neg"), {11});
  EXPECT_EQ(own.follow(shared / "1").size(), 1U);
  EXPECT_EQ(own.load(3).transform(fingerprint), fingerprint(unary_case("neg")));
  EXPECT_EQ(own.offer(4, unary_case("neg"), {11}), 0U);
  EXPECT_EQ(entries_of(shared / "0/corpus").size(), 2U);

  const std::string log = shared / "1/corpus/features-2.14.1.log";
  const std::string whole = read_file(log);
  write_file(log, whole + "\n5 c");
  EXPECT_TRUE(own.follow(shared / "1").empty());
  write_file(log, whole + "\n5 c d .");
  EXPECT_EQ(own.follow(shared / "1").at(0).features, (std::vector<Feature>{12, 13}));
  write_file(log, "\n6 e .");  // It has been minimised.
  EXPECT_EQ(own.follow(shared / "1").at(0).id, 6U);
}

TEST(Shards, SeeEachFindingOfTheirOwnTargetOnce) {
  const ScratchFolder shared;
  const auto shard = [&](int index) { return shard_folder(shared.path(), index); };
  const Summary own = make_campaign(shard(0), "a", 1, "neg");
  make_campaign(shard(1), "b", 1, "abs");
  make_campaign(shard(2), "c", 1, "neg", "2.10.0");
  write_file(shard(3) / "summary.json", "{");

  Peers peers(shared.path(), shard(0));
  const Peers::News news = peers.look(own);
  EXPECT_EQ(news.campaigns, std::vector{shard(1)});
  ASSERT_EQ(news.findings.size(), 1U);
  EXPECT_EQ(news.findings[0].finding.signature, "value in dynamo with abs");
  EXPECT_TRUE(peers.look(own).findings.empty());
}

TEST(Merge, CanBeRepeatedAndCountsEachCampaignOnce) {
  const ScratchFolder scratch;
  const fs::path out = scratch / "out";
  make_campaign(shard_folder(out, 0), "a", 100, "abs");
  make_campaign(shard_folder(out, 1), "b", 20, "abs");
  make_campaign(shard_folder(out, 2), "c", 3, "neg");
  FindingReport worse = made_up_finding("abs");
  worse.finding.reproduces = false;
  save_finding(shard_folder(out, 0), worse);
  const auto shards = contents_of(out / "shards");

  EXPECT_EQ(run_stalemate({"merge", out, "--fail-on-new"}).exit_code, 1);
  Summary total = load_summary(out).value();
  EXPECT_EQ(total.cases, 123);
  EXPECT_EQ(total.ops_by_dtype["abs"]["float32"], 120);
  EXPECT_EQ(total.findings, 2);
  EXPECT_EQ(total.corpus, 2);
  EXPECT_EQ(total.lines_covered, 3);
  EXPECT_TRUE(load_finding(finding_folder(out, worse.finding)).finding.reproduces);
  EXPECT_TRUE(read_file(out / "report.html").contains("value in dynamo with neg"));
  EXPECT_EQ(contents_of(out / "shards"), shards);

  EXPECT_EQ(run_stalemate({"merge", out, "--fail-on-new"}).exit_code, 0);
  const auto merged = contents_of(out);
  EXPECT_EQ(run_stalemate({"merge", out, shard_folder(out, 1), "--out", out}).exit_code, 0);
  EXPECT_EQ(contents_of(out), merged);

  // One shard goes on, another is deleted, and a campaign is resumed on the merged folder.
  make_campaign(shard_folder(out, 2), "c", 4, "neg");
  discard(shard_folder(out, 1));
  total.id = "d";
  total.cases += 1000;
  save_summary(out, total);
  for (const fs::path& destination : {fs::path(scratch / "copy"), out, out}) {
    EXPECT_EQ(run_stalemate({"merge", out, "--out", destination}).exit_code, 0);
    EXPECT_EQ(load_summary(destination)->cases, 1124);
  }
}

TEST(Merge, KeepsTargetsApartAndGoesOnPastABrokenSource) {
  const ScratchFolder scratch;
  make_campaign(scratch / "new", "a", 100, "abs");
  make_campaign(scratch / "old", "b", 20, "abs", "2.10.0");
  Summary vendor = make_campaign(scratch / "vendor", "c", 3, "neg");
  vendor.imports = {"backend.py"};
  save_summary(scratch / "vendor", vendor);
  write_file(scratch / "broken/summary.json", "{");

  const Completed run = run_stalemate(
      {"merge", scratch / "new", scratch / "old", scratch / "vendor", scratch / "broken", "--out", scratch / "all"});
  EXPECT_EQ(run.exit_code, 2);
  EXPECT_TRUE(run.err.contains("broken/summary.json: not valid JSON")) << run.err;
  EXPECT_EQ(run_stalemate({"merge", scratch / "old", "--out", scratch / "all"}).exit_code, 0);
  EXPECT_FALSE(load_summary(scratch / "all"));
  EXPECT_EQ(load_summary(scratch / "all/targets/torch-2.14.1")->cases, 100);
  EXPECT_EQ(load_summary(scratch / "all/targets/torch-2.10.0")->cases, 20);
  EXPECT_EQ(load_findings(scratch / "all/targets/torch-2.14.1+backend.py").reports.size(), 1U);

  EXPECT_EQ(run_stalemate({"merge", scratch / "old", "--out", scratch / "new"}).exit_code, 0);
  EXPECT_EQ(load_summary(scratch / "new")->cases, 100);
  EXPECT_EQ(load_summary(scratch / "new/targets/torch-2.10.0")->cases, 20);
}

TEST(Merge, RefusesAFolderInUseOrWithoutACampaign) {
  const ScratchFolder scratch;
  EXPECT_TRUE(run_stalemate({"merge", scratch.path()}).err.contains("holds no campaign"));
  make_campaign(shard_folder(scratch.path(), 0), "a", 1, "abs");
  const FileLock running_shard = claim_folder(shard_folder(scratch.path(), 0));
  EXPECT_EQ(run_stalemate({"merge", scratch.path()}).exit_code, 0);
  const FileLock running = claim_folder(scratch.path());
  EXPECT_TRUE(run_stalemate({"merge", scratch.path()}).err.contains("another campaign is running"));
}

TEST(Merge, RescuesFindingsAndNamesShardsThatTestedNothing) {
  const ScratchFolder out;
  make_campaign(shard_folder(out.path(), 0), "a", 1, "abs");
  write_file(out / "shards/0/summary.json", "");
  Summary idle = make_campaign(shard_folder(out.path(), 1), "b", 100, "neg");
  idle.failure = "every compile failed";
  save_summary(shard_folder(out.path(), 1), idle);
  write_file(out / "bin/sbatch", "#!/bin/sh\necho 1\n");  // It takes the jobs, and never runs them.
  fs::permissions(out / "bin/sbatch", fs::perms::owner_all);
  run_stalemate({"submit", "--shards=2", "--sbatch=--array=7,9", "--out", out.path()}, {"PATH=" + out / "bin"});
  write_file(out / "report.html", "The user's own.");

  const Completed run = run_stalemate({"merge", out.path()});
  EXPECT_EQ(run.exit_code, 2);
  EXPECT_TRUE(run.err.contains("never started: 7, 9") && run.err.contains("nothing: every compile failed")) << run.err;
  EXPECT_EQ(load_findings(out.path()).reports.size(), 2U);
  EXPECT_EQ(read_file(out / "report.html"), "The user's own.");
  write_file(out / "summary.json", R"({"cases": 3})");
  EXPECT_TRUE(run_stalemate({"merge", out.path()}).err.contains("not the summary of a campaign"));
  EXPECT_TRUE(run_stalemate({"fuzz", "--out", out.path(), "--cases=1"}).err.contains("not the summary of a campaign"));
}

TEST(Merge, FollowsItsShardsToANewBuildAndFailsWhenAFixedFindingIsBack) {
  const ScratchFolder out;
  const auto night = [&](const std::string& build, bool fixed) {
    Summary summary = make_campaign(shard_folder(out.path(), 0), "a", 1, "abs");
    summary.target.build = build;
    save_summary(shard_folder(out.path(), 0), summary);
    FindingReport report = made_up_finding("abs");
    set_checked_on(report.finding, summary.target, fixed);
    save_finding(shard_folder(out.path(), 0), report);
    return run_stalemate({"merge", out.path(), "--fail-on-new"}).exit_code;
  };
  EXPECT_EQ(night("1", false), 1);
  EXPECT_EQ(night("2", false), 0);
  EXPECT_EQ(night("3", true), 0);
  EXPECT_EQ(load_summary(out.path())->fixed_findings, 1);
  EXPECT_EQ(night("4", false), 1);
}

TEST(Submit, TheUsersArrayIsNotTheMerges) {
  const Submission submission{.shards = 2, .sbatch_options = {"--array=0-6:3%8", "--mem=8G"}};
  EXPECT_EQ(shard_numbers(submission), (std::vector<std::int64_t>{0, 3, 6}));
  const std::string merge = shell_words(merge_job(submission, "1").command);
  EXPECT_TRUE(merge.contains("--mem=8G") && !merge.contains("--array")) << merge;
}

TEST(Submit, PassesOnTheOptionsOfFuzz) {
  const Completed run =
      run_stalemate({"submit", "--shards", "8", "--time", "2h", "--jobs", "4", "--backend", "eager", "--blind",
                     "--fail-on-new", "--sbatch=--partition=cpu", "--out", "/shared/a b", "--dry-run"});
  ASSERT_EQ(run.exit_code, 0) << run.err;
  for (const char* part : {"--array=0-7 --cpus-per-task=4 --time=135 --partition=cpu",
                           "fuzz --out '/shared/a b' --jobs 4 --time=2h --blind --backend=eager --python=/",
                           "--dependency=afterany:", "merge '/shared/a b' --fail-on-new"}) {
    EXPECT_TRUE(run.out.contains(part)) << part << " is not in\n" << run.out;
  }
  const Completed without = run_stalemate({"submit", "--shards", "2"}, {"PATH=/nowhere"});
  EXPECT_EQ(without.exit_code, 2);
  EXPECT_TRUE(without.err.contains("sbatch is not on PATH")) << without.err;
}

TEST(Submit, AShellGetsEachWordAsItWas) {
  const std::string word = "it's $HOME `id` \"a\" \\ *\n;";
  EXPECT_EQ(run_program({"sh", "-c", shell_words({"printf", "<%s>", word, ""})}).out, "<" + word + "><>");
}

}  // namespace
}  // namespace stalemate
