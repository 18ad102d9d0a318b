// Every case of corpus/regressions/, on real PyTorch. The long suite replays them all on both versions.
#include <algorithm>
#include <filesystem>
#include <future>
#include <ranges>
#include <string>
#include <vector>

#include <fmt/format.h>
#include <gtest/gtest.h>

#include "corpus/storage/expectations.hpp"
#include "corpus/storage/store.hpp"
#include "corpus/tables/codegen.hpp"
#include "fuzz/run/case_run.hpp"
#include "fuzz/versions/seen.hpp"
#include "oracles/reference/model.hpp"
#include "reports/reproducer/reproducer.hpp"
#include "tests/support/targets.hpp"

namespace stalemate {
namespace {

// What a maintainer will read without scrolling.
constexpr std::ptrdiff_t kShortReproducerLines = 35;

std::string expected_on(std::string_view version, const Case& subject) {
  const Expectation* expected = expectation_for(subject, version);
  return expected == nullptr ? "" : expected->diverges;
}

// An older version gets only the cases that tell it from the newest, and has no Triton.
std::vector<StoredCase> regressions(std::string_view version) {
  Collection collection = collect_cases(std::vector<std::filesystem::path>{"corpus/regressions"});
  for (const Unreadable& problem : collection.problems) ADD_FAILURE() << problem.message;
  std::erase_if(collection.cases, [version](const StoredCase& stored) {
    const Case& subject = stored.subject;
    return version != kNewestTorch &&
           (asks_for_triton(subject.options) || expected_on(version, subject) == expected_on(kNewestTorch, subject));
  });
  return std::move(collection.cases);
}

class Regressions : public testing::TestWithParam<std::string_view> {};

TEST_P(Regressions, AreValidAndDivergeExactlyWhereExpected) {
  const std::vector<StoredCase> cases = regressions(GetParam());
  std::vector<std::promise<CaseResult>> runs(cases.size());
  for (auto&& [stored, case_result] : std::views::zip(cases, runs)) {
    run_case(shared_pool(GetParam(), asks_for_triton(stored.subject.options)), stored.subject, {},
             [&case_result](CaseResult done) { case_result.set_value(std::move(done)); });
  }

  std::vector<std::ptrdiff_t> reproducer_lines;
  for (auto&& [stored, promised] : std::views::zip(cases, runs)) {
    SCOPED_TRACE(stored.file.string());
    const CaseResult case_result = promised.get_future().get();
    const auto prediction = predict(stored.subject);
    const auto surprise = prediction ? find_surprise(*prediction, case_result.eager) : prediction.error();
    // An older version may lack the operator that a case calls.
    const bool lacks_operator = surprise && surprise->contains(fmt::format("PyTorch {} has no torch.", kOldTorch));
    if (!lacks_operator) EXPECT_EQ(surprise, std::nullopt);

    const Divergence* divergence = main_divergence(case_result.judgement);
    EXPECT_EQ(divergence == nullptr ? "" : name_of(divergence->kind), expected_on(GetParam(), stored.subject));
    if (const Expectation* expected = expectation_for(stored.subject, GetParam()))
      EXPECT_EQ(first_unseen(case_result.judgement, *expected), nullptr);
    if (divergence != nullptr) {
      reproducer_lines.push_back(std::ranges::count(write_reproducer(stored.subject, *divergence), '\n'));
    }
  }
  ASSERT_FALSE(reproducer_lines.empty());
  // The older version has only some of the cases, and most of those raise, which takes more lines to check.
  if (GetParam() != kNewestTorch) return;
  std::ranges::sort(reproducer_lines);
  EXPECT_LE(reproducer_lines[reproducer_lines.size() / 2], kShortReproducerLines);
}

INSTANTIATE_TEST_SUITE_P(Versions, Regressions, testing::Values(kOldTorch, kNewestTorch));

}  // namespace
}  // namespace stalemate
