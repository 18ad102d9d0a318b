// What lets a campaign be stopped, killed and resumed for ever. tests/long/ has those that need many whole campaigns.
#include <chrono>
#include <csignal>

#include <fmt/format.h>
#include <gtest/gtest.h>

#include "corpus/errors.hpp"
#include "corpus/storage/codec.hpp"
#include "corpus/storage/files.hpp"
#include "fuzz/campaign/campaign_state.hpp"
#include "fuzz/campaign/folder.hpp"
#include "fuzz/campaign/minimize.hpp"
#include "fuzz/campaign/queue_folder.hpp"
#include "fuzz/triage/bare_run.hpp"
#include "harness/os/folders.hpp"
#include "harness/pool/housekeeping.hpp"
#include "reports/storage/campaign_report.hpp"
#include "reports/storage/finding_store.hpp"
#include "tests/support/binary.hpp"
#include "tests/support/campaigns.hpp"
#include "tests/support/stored_cases.hpp"
#include "tests/support/targets.hpp"

namespace stalemate {
namespace {

namespace fs = std::filesystem;

// Above any pid that Linux gives out.
constexpr int kNoProcess = 5'000'000;

void make_old(const fs::path& path, int hours) {
  fs::last_write_time(path, fs::file_time_type::clock::now() - std::chrono::hours(hours));
}

TEST(SlowContinuous, AKilledCampaignLeavesNoProcessAndItsDivergenceIsTriagedLater) {
  const ScratchFolder scratch;
  const fs::path out = scratch / "out";
  fs::create_directory(scratch / "tmp");
  const std::string marker = "CAMPAIGN=" + out.string();
  const std::vector<std::string> environment = {marker, "TMPDIR=" + scratch / "tmp"};

  StalemateProcess first(faulty_campaign(scratch.path(), out, {}), environment);
  // The divergence starts a second worker, whose folder is left to the next run if the kill comes before its keeper.
  ASSERT_TRUE(eventually([&] { return !fs::is_empty(scratch / "tmp"); }));
  const fs::path workers_folder = entries_of(scratch / "tmp").front();
  ASSERT_TRUE(eventually(
      [&] { return is_there(out / fmt::format("waiting/{:016x}.suspect", fingerprint(unary_case("abs")))); }));
  EXPECT_GE(processes_with(marker).size(), 4U);
  first.send(SIGKILL);
  first.wait();
  EXPECT_TRUE(eventually([&] { return processes_with(marker).empty() && !is_there(workers_folder); }, 10));
  const std::int64_t kept = Corpus(out, kNewestTorch).size();
  EXPECT_GT(kept, 0);

  // As a worker leaves it that was killed together with its keeper.
  write_file(scratch / "tmp/stalemate-abcdef/.lock", "");
  write_file(scratch / "tmp/stalemate-abcdef/stalemate_worker/__init__.py", "");
  const Completed second =
      run_stalemate(faulty_campaign(scratch.path(), out, {"--drain", "--fail-on-new"}), environment);
  EXPECT_EQ(second.exit_code, 1) << second.err;
  EXPECT_TRUE(second.err.contains("Found: value in dynamo with abs")) << second.err;
  const Summary summary = load_summary(out).value();
  EXPECT_EQ(summary.corpus, kept);
  EXPECT_EQ(summary.waiting + summary.untriaged, 0);
  EXPECT_TRUE(fs::is_empty(out / "waiting") && fs::is_empty(scratch / "tmp"));
}

TEST(Continuous, WhatAReproducerStartsEndsWithIt) {
  const ScratchFolder scratch;
  const std::string script =
      fmt::format("import subprocess\nsubprocess.Popen(['/bin/sleep', '100'], env={{'CHILD_OF': '{}'}})\n",
                  scratch.path().string());
  EXPECT_TRUE(run_bare(provision_torch(kNewestTorch), script, [] { return false; }).agrees);
  EXPECT_TRUE(eventually([&] { return processes_with("CHILD_OF=" + scratch.path().string()).empty(); }, 10));
}

TEST(Continuous, DraftsOfADeadRunAreSweptAndAWholeFindingAmongThemIsRescued) {
  const ScratchFolder folder;
  const fs::path saved = save_finding(folder.path(), made_up_finding("abs"));
  const auto files = contents_of(saved);
  fs::rename(saved, folder / fmt::format(".draft-finding-{}-0", kNoProcess));
  write_file(folder / fmt::format(".draft-finding-{}-1/case.json", kNoProcess), "{");
  write_file(folder / fmt::format("corpus/.stalemate-draft-{}-2", kNoProcess), "{");
  write_file(folder / ".stalemate-draft-1-0", "Its writer is alive.");
  write_file(folder / ".draft-2026-paper/paper.tex", "The user's own.");
  write_file(folder / fmt::format(".draft-{}-1", kNoProcess), "The user's own.");

  const FileLock lock = claim_folder(folder.path());
  EXPECT_EQ(contents_of(saved), files);
  EXPECT_EQ(contents_of(folder.path()).size(), files.size() + 4);
  EXPECT_TRUE(is_there(folder / ".stalemate-draft-1-0") && is_there(folder / ".draft-2026-paper/paper.tex"));
}

TEST(QueueFolder, KeepsUnsettledCasesWithinItsBound) {
  const ScratchFolder folder;
  const auto all = [](const FailingCase&) { return true; };
  const FailingCase wanted{.subject = unary_case("abs"), .divergence = {.kind = Kind::dtype}, .seen_s = 7};
  QueueFolder first(folder.path(), "2.14.1");
  first.add(wanted);
  first.add({.subject = unary_case("abs", "inductor")});
  first.add({.subject = unary_case("neg"), .divergence = {.step = 99}});
  write_file(folder / "waiting/0.suspect", "{");

  QueueFolder second(folder.path(), "2.14.1");
  const auto resumed =
      second.resume([](const FailingCase& failing) { return failing.subject.options.backend == "eager"; });
  ASSERT_EQ(resumed.size(), 1U);
  EXPECT_EQ(fingerprint(resumed[0].subject), fingerprint(wanted.subject));
  EXPECT_EQ(resumed[0].divergence.kind, Kind::dtype);
  EXPECT_EQ(resumed[0].seen_s, 7);
  second.keep_only({fingerprint(wanted.subject)});
  EXPECT_EQ(entries_of(folder / "waiting").size(), 2U);
  second.keep_only({});
  EXPECT_EQ(QueueFolder(folder.path(), "2.14.1").resume(all).size(), 1U);

  for (int index = 0; index < 600; ++index) second.add({.subject = unary_case("abs", fmt::format("backend{}", index))});
  EXPECT_EQ(QueueFolder(folder.path(), "2.14.1").resume(all).size(), 512U);
  EXPECT_EQ(entries_of(folder / "waiting").size(), 512U);
}

CampaignResult reopen(const fs::path& folder, std::string_view version) {
  const CampaignOptions options{.folder = folder};
  Status status;
  CampaignState campaign_state(options, status);
  campaign_state.open(shared_pool(version), false);
  campaign_state.save();
  return campaign_state.result();
}

TEST(Recheck, MarksWhatANewerPyTorchHasFixedAndNothingElse) {
  const ScratchFolder folder;
  const auto store = [&](const std::string& name, Case subject, const std::vector<std::string>& imports = {}) {
    FindingReport report = made_up_finding("abs", std::string(kOldTorch));
    const CaseResult case_result = run_case(shared_pool(kOldTorch), subject);
    if (const Divergence* found = main_divergence(case_result.judgement)) report.finding.divergence = *found;
    report.finding.signature = name;
    report.finding.imports = imports;
    report.reduced = std::move(subject);
    return save_finding(folder.path(), report);
  };
  const fs::path fixed = store("fixed", load_case("corpus/regressions/default_dtype_factory.json"));
  const fs::path live = store("live", load_case("corpus/regressions/negative_zero_arg.json"));
  const fs::path planted = store("planted", unary_case("abs"), {"fault.py"});
  const fs::path unavailable = store("unavailable", unary_case("abs", "nonesuch"));
  write_file(fixed / "notes.txt", "The user's own.");

  const CampaignResult result = reopen(folder.path(), kNewestTorch);
  EXPECT_TRUE(load_finding(fixed).finding.fixed && is_there(fixed / "notes.txt"));
  EXPECT_EQ(load_finding(live).finding.rechecked_on, kNewestTorch);
  for (const fs::path& other : {live, planted, unavailable}) EXPECT_FALSE(load_finding(other).finding.fixed) << other;
  EXPECT_EQ(load_summary(folder.path())->fixed_findings, 1);
  EXPECT_TRUE(closing_summary(folder.path(), result.summary, result.reports).contains("fixed [fixed in 2.14.1]"));
  EXPECT_TRUE(read_file(folder / "report.html").contains("fixed in 2.14.1"));

  EXPECT_FALSE(reopen(folder.path(), kOldTorch).found_new);
  EXPECT_FALSE(load_finding(fixed).finding.fixed);
}

TEST(CampaignState, RunsOfOneJobShareItsLimits) {
  const ScratchFolder folder;
  Status status;
  const auto run = [&](const std::string& job) {
    const CampaignOptions options{.folder = folder.path(), .seconds = 100, .cases = 10, .job_id = job};
    CampaignState campaign_state(options, status);
    campaign_state.summary().elapsed_s += 30;
    campaign_state.summary().cases += 4;
    campaign_state.save();
    return fmt::format("{} s, {} cases", *campaign_state.seconds(), *campaign_state.cases());
  };
  EXPECT_EQ(run(""), "100 s, 10 cases");
  EXPECT_EQ(run(""), "100 s, 10 cases");
  EXPECT_EQ(run("7"), "100 s, 10 cases");
  EXPECT_EQ(run("7"), "70 s, 6 cases");
  EXPECT_EQ(run("7"), "40 s, 2 cases");
  EXPECT_EQ(run("8"), "100 s, 10 cases");
}

TEST(Corpus, InheritsTheCasesOfTheLatestOtherVersionsAndDropsTheRest) {
  const ScratchFolder folder;
  for (int night = 1; night <= 6; ++night) {
    Corpus corpus(folder.path(), fmt::format("2.15.0.dev{}", night));
    EXPECT_EQ(std::ssize(corpus.inherited()), std::min(night - 1, 3));
    corpus.offer(night, unary_case("abs"), {1});
    make_old(folder / fmt::format("corpus/features-2.15.0.dev{}.log", night), 24 * (7 - night));
  }
  const Corpus last(folder.path(), "2.15.0.dev6");
  EXPECT_EQ(last.inherited(), (std::vector<CaseId>{5, 4, 3}));
  EXPECT_TRUE(last.load(3));
  EXPECT_EQ(entries_of(folder / "corpus").size(), 8U);
}

TEST(Minimize, KeepsFewCasesAndEveryFeature) {
  Cover cover;
  cover.add(1, {10, 11});
  cover.add(2, {11, 12});
  cover.add(3, {10, 11, 12});
  cover.add(4, {12, 13});
  const std::vector<Corpus::Entry> chosen = cover.choose();
  ASSERT_EQ(chosen.size(), 2U);
  EXPECT_EQ(chosen[0].id, 3U);
  EXPECT_EQ(chosen[1].features, std::vector<Feature>{13});

  const ScratchFolder folder;
  Corpus corpus(folder.path(), "2.14.1");
  for (const CaseId id : {1, 2, 3, 4}) corpus.offer(id, unary_case("abs"), {id + 9});
  write_file(folder / "corpus/add.json", "The user's own.");
  corpus.reduce_to(chosen);
  const Corpus resumed(folder.path(), "2.14.1");
  EXPECT_EQ(resumed.size(), 2);
  EXPECT_EQ(resumed.lines(), 4);
  EXPECT_TRUE(resumed.load(4) && !resumed.load(1) && is_there(folder / "corpus/add.json"));
}

TEST(Housekeeping, PrunesTheLeastRecentlyUsedHeadersToTheCap) {
  const ScratchFolder cache;
  const auto make = [&](const std::string& entry, const std::string& file, int hours_old) {
    write_file(cache / (entry + file), std::string(1000, 'x'));
    make_old(cache / entry, hours_old);
    return fs::path(cache / entry);
  };
  const fs::path held = make("reproducers/torchinductor_ada/precompiled_headers/a.h.gch", "", 9);
  const fs::path oldest = make("warm/header-1", "/result", 8);
  const fs::path older = make("warm/header-2", "/result", 7);
  const fs::path in_use = make("warm/header-3", "/result", 0);
  const fs::path litter = make("reproducers/tmp1", "/kernel.so", 1);
  const fs::path running = make("reproducers/tmp2", "/kernel.so", 0);
  {
    FileLock reproducer(cache / "reproducers/.lock");
    reproducer.lock_shared();
    prune_cache(cache.path(), 3000);
  }
  EXPECT_TRUE(is_there(held) && !is_there(oldest) && is_there(older) && !is_there(litter));
  prune_cache(cache.path(), 0);
  EXPECT_TRUE(!is_there(held) && !is_there(older) && is_there(in_use) && is_there(running));
}

TEST(Housekeeping, ACompilerThatMeetsAFullDiskIsNoDivergence) {
  const auto raising = [](const std::string& message) {
    return Observation{.steps = {{.error = RaisedError{.type = "OSError", .message = message}}}};
  };
  EXPECT_THROW(require_room_was_left(raising("[Errno 28] No space left on device")), InputError);
  EXPECT_NO_THROW(require_room_was_left(raising("[Errno 2] No such file or directory")));
}

}  // namespace
}  // namespace stalemate
