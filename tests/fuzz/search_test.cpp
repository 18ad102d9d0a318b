#include <map>

#include <gtest/gtest.h>

#include "corpus/codec.hpp"
#include "corpus/errors.hpp"
#include "corpus/files.hpp"
#include "fuzz/folder_lock.hpp"
#include "fuzz/generator.hpp"
#include "fuzz/search/backend_shares.hpp"
#include "fuzz/search/corpus.hpp"
#include "fuzz/search/ledger.hpp"
#include "tests/support/binary.hpp"
#include "tests/support/targets.hpp"

namespace stalemate {
namespace {

TEST(Scheduler, ChoosesParentsAmongTheCasesWithNewFeatures) {
  start_scheduler(1);
  schedule(1, std::vector<Feature>{10, 11});
  schedule(2, std::vector<Feature>{10});
  schedule(3, std::vector<Feature>{11, 12});
  std::map<CaseId, int> chosen;
  for (int round = 0; round < 1000; ++round) {
    if (const auto parent = schedule(4, {})) ++chosen[*parent];
  }
  EXPECT_EQ(chosen.size(), 2U);
  EXPECT_GT(chosen[1], 50);
  EXPECT_GT(chosen[3], 50);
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

TEST(Ledger, CountsOperatorsForRealCompilesAlone) {
  const Call call{.arguments = {TensorSpec{.shape = {4}, .values = {0.5}, .requires_grad = true}}};
  const Case subject{.program = {.main = {.name = "f",
                                          .parameters = {"x0"},
                                          .body = {Apply{"v0", "sin", {Ref{"x0"}}}, Apply{"v1", "cos", {Ref{"v0"}}},
                                                   Apply{"v2", "tan", {Ref{"x0"}}}},
                                          .results = {"v1"}}},
                     .history = {call, Backward{.results = {0}}, call, Reset{}, call}};
  Summary summary;
  EXPECT_TRUE(enter_case(summary, subject, predict(subject).value(), examine(shared_pool(), subject)));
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
