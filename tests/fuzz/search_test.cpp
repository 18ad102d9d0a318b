#include <chrono>
#include <map>

#include <gtest/gtest.h>

#include "corpus/errors.hpp"
#include "corpus/storage/codec.hpp"
#include "corpus/storage/files.hpp"
#include "fuzz/generation/generator.hpp"
#include "fuzz/search/backend_shares.hpp"
#include "fuzz/search/corpus.hpp"
#include "fuzz/search/mutation_rounds.hpp"
#include "fuzz/search/novelty.hpp"
#include "fuzz/search/path_shares.hpp"
#include "fuzz/search/statistics.hpp"
#include "reports/storage/folder_lock.hpp"
#include "tests/support/binary.hpp"
#include "tests/support/targets.hpp"

namespace stalemate {
namespace {

TEST(ParentPicker, FavoursTheParentWhoseOwnMutantsShowRareFeatures) {
  constexpr CaseId kBarren = 1;
  constexpr CaseId kFruitful = 2;
  constexpr CaseId kMutant = 3;
  const ScratchFolder folder;
  start_parent_picker(1, folder / "parents");
  MutationRounds rounds;
  EXPECT_FALSE(rounds.open_parent());
  add_parent(kBarren, std::vector<Feature>{10});
  add_parent(kFruitful, std::vector<Feature>{11});
  std::map<CaseId, int> chosen;
  constexpr Feature kRareFeatures = 40;
  for (Feature turn = 0; turn < 6000; ++turn) {
    const CaseId parent = rounds.open_parent().value();
    ++chosen[parent];
    rounds.begin_mutant();
    const std::vector<Feature> features = {10, parent == kFruitful ? 100 + (turn % kRareFeatures) : 10};
    rounds.finish_mutant(kMutant, features, parent == kFruitful && turn < kRareFeatures * 6 ? 1 : 0);
  }
  EXPECT_GT(chosen[kBarren], 0);
  EXPECT_GT(chosen[kFruitful], 2 * chosen[kBarren]);
  EXPECT_EQ(chosen.size(), 3U);
}

TEST(Corpus, ResumesWithItsCasesAndFeaturesDespiteARecordCutShort) {
  const ScratchFolder folder;
  const Case subject = generate_case(1);
  {
    Corpus corpus(folder.path(), "2.14.1");
    EXPECT_EQ(corpus.offer(7, subject, {1, 2}), 2U);
    EXPECT_EQ(corpus.offer(8, subject, {2}), 0U);
  }
  const std::string log = folder / "corpus/features-2.14.1.log";
  write_file(log, read_file(log) + "\n9 3 4");

  Corpus resumed(folder.path(), "2.14.1");
  EXPECT_EQ(resumed.size(), 1);
  EXPECT_EQ(resumed.lines(), 2);
  EXPECT_EQ(resumed.load(7).transform(fingerprint), fingerprint(subject));
  EXPECT_FALSE(resumed.load(8));
  EXPECT_EQ(resumed.offer(10, subject, {2, 3}), 1U);
  EXPECT_EQ(Corpus(folder.path(), "2.14.1").size(), 2);
  EXPECT_EQ(Corpus(folder.path(), "2.10.0").size(), 0);
}

// The share of CPU that the eager backend gets while only `fruitful` yields anything.
double eager_share(bool adaptive, const std::string& fruitful) {
  BackendShares shares(std::nullopt, adaptive);
  double eager_s = 0;
  double total_s = 0;
  for (int round = 0; round < 5000; ++round) {
    const std::string backend = shares.next();
    const double cpu_s = backend == "inductor" ? 1 : 0.1;
    shares.begin(backend);
    shares.finish(backend, cpu_s);
    shares.reward(backend, backend == fruitful ? 1 : 0);
    total_s += cpu_s;
    eager_s += backend == "eager" ? cpu_s : 0;
  }
  return eager_s / total_s;
}

TEST(BackendShares, FollowYieldWithoutStarvingAny) {
  const double usual = eager_share(false, "eager");
  EXPECT_GT(eager_share(true, "eager"), 1.5 * usual);
  EXPECT_LT(eager_share(true, "inductor"), 0.7 * usual);
  EXPECT_GT(eager_share(true, "inductor"), 0.2 * usual);
}

TEST(PathShares, OfferEachPathOnceAsSoonAsItsCaseIsAffordable) {
  const PathShares::Clock::time_point start;
  const TargetInfo target{.backends = {"inductor"}, .missing_paths = {{"nativert", "none"}}};
  PathShares shares(std::nullopt, target, start);
  std::multimap<Path, int> offered_at;
  for (int second = 0; second < 200; ++second) {
    const Path path = shares.untried(start + std::chrono::seconds(second)).value_or(Path::compile);
    if (path != Path::compile) offered_at.emplace(path, second);
    shares.begin(path);
    shares.finish(path, 1);
  }
  ASSERT_EQ(offered_at.size(), 4U);
  for (const auto& [path, second] : offered_at) EXPECT_GE(second, path == Path::aoti ? 80 : 60);

  PathShares confined(Path::compile, target, start);
  confined.finish(Path::compile, 1000);
  EXPECT_FALSE(confined.untried(start + std::chrono::hours(1)));
}

Case applying(const std::string& op, std::size_t times = 1) {
  const Block body(times, Statement{{"v0"}, op, {Ref{"x0"}}});
  return {.program = {.main = {.name = "f", .parameters = {"x0"}, .body = body, .results = {"v0"}}},
          .history = {Call{.arguments = {TensorSpec{.shape = {4}, .values = {0.5}}}}}};
}

TEST(Novelty, PutsAnUntriedSettingAboveAnUntriedOperatorAndBothAboveARepeat) {
  const auto traits = [](const Case& subject) { return traits_of(subject, predict(subject).value()); };
  Case frozen = applying("sin", 10);
  frozen.options.settings["freezing"] = "on";
  Novelty novelty;
  novelty.add(traits(applying("sin")));
  EXPECT_GT(novelty.of(traits(applying("cos"))), novelty.of(traits(applying("sin"))));
  EXPECT_GT(novelty.of(traits(frozen)), novelty.of(traits(applying("cos"))));
}

TEST(Novelty, ChargesForAChangeAndNotForACallWithOtherData) {
  const auto cost = [](const Case& subject) { return expected_cost(subject, predict(subject).value()); };
  Case subject = applying("sin");
  const double once = cost(subject);
  const Call other{.arguments = {TensorSpec{.shape = {4}, .values = {1.5}}}};
  subject.history.emplace_back(other);
  EXPECT_EQ(cost(subject), once);
  subject.history.insert(subject.history.end(), {SetKnob{"grad_mode", "off"}, other});
  EXPECT_GT(cost(subject), once);
}

TEST(Statistics, CountsOperatorsForRealCompilesAlone) {
  const Call call{.arguments = {TensorSpec{.shape = {4}, .values = {0.5}, .requires_grad = true}}};
  const Case subject{
      .program = {.main = {.name = "f",
                           .parameters = {"x0"},
                           .body = {Statement{{"v0"}, "sin", {Ref{"x0"}}}, Statement{{"v1"}, "cos", {Ref{"v0"}}},
                                    Statement{{"v2"}, "tan", {Ref{"x0"}}}},
                           .results = {"v1"}}},
      .history = {call, Backward{.results = {0}}, call, Reset{}, call}};
  Summary summary;
  EXPECT_TRUE(enter_case(summary, subject, predict(subject).value(), run_case(shared_pool(), subject)));
  EXPECT_EQ(summary.ops_compiled, 4);  // Two live operators, forward and backward. Both later calls hit a cache.
  EXPECT_EQ(summary.calls_compared, 4);
  EXPECT_EQ(summary.distinct_ops, 2);
}

TEST(FolderLock, RefusesASecondCampaignUntilTheFirstEnds) {
  const ScratchFolder folder;
  {
    const FileLock first = lock_folder(folder.path());
    EXPECT_THROW(std::ignore = lock_folder(folder.path()), InputError);
  }
  EXPECT_NO_THROW(std::ignore = lock_folder(folder.path()));
}

}  // namespace
}  // namespace stalemate
