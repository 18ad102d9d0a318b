// The known issues of corpus/regressions/, replayed on real PyTorch.
#include <algorithm>
#include <filesystem>
#include <future>
#include <ranges>
#include <string>
#include <vector>

#include <gtest/gtest.h>

#include "corpus/expectations.hpp"
#include "corpus/store.hpp"
#include "fuzz/examiner.hpp"
#include "oracles/reference/model.hpp"
#include "reports/reproducer.hpp"
#include "tests/support/targets.hpp"

namespace stalemate {
namespace {

// What a maintainer will read without scrolling.
constexpr std::ptrdiff_t kShortReproducerLines = 30;

std::vector<StoredCase> regressions() {
  Collection collection = collect_cases(std::vector<std::filesystem::path>{"corpus/regressions"});
  for (const Unreadable& problem : collection.problems) ADD_FAILURE() << problem.message;
  // The long suite replays these, since AOTInductor first builds headers of its own.
  std::erase_if(collection.cases, [](const StoredCase& stored) { return stored.subject.options.path == Path::aoti; });
  return std::move(collection.cases);
}

class Regressions : public testing::TestWithParam<std::string_view> {};

TEST_P(Regressions, AreValidAndDivergeExactlyWhereExpected) {
  const std::vector<StoredCase> cases = regressions();
  std::vector<std::promise<Examination>> examinations(cases.size());
  for (auto&& [stored, examination] : std::views::zip(cases, examinations)) {
    examine(shared_pool(GetParam()), stored.subject, {},
            [&examination](Examination done) { examination.set_value(std::move(done)); });
  }

  std::vector<std::ptrdiff_t> reproducer_lines;
  for (auto&& [stored, promised] : std::views::zip(cases, examinations)) {
    SCOPED_TRACE(stored.file.string());
    const Examination examination = promised.get_future().get();
    const auto prediction = predict(stored.subject);
    EXPECT_EQ(prediction ? find_surprise(*prediction, examination.eager) : prediction.error(), std::nullopt);

    const Divergence* divergence = main_divergence(examination.judgement);
    const Expectation* expected = expectation_for(stored.subject, GetParam());
    EXPECT_EQ(divergence == nullptr ? "" : name_of(divergence->kind), expected == nullptr ? "" : expected->diverges);
    if (divergence != nullptr) {
      reproducer_lines.push_back(std::ranges::count(write_reproducer(stored.subject, *divergence), '\n'));
    }
  }
  ASSERT_FALSE(reproducer_lines.empty());
  std::ranges::sort(reproducer_lines);
  EXPECT_LE(reproducer_lines[reproducer_lines.size() / 2], kShortReproducerLines);
}

INSTANTIATE_TEST_SUITE_P(Versions, Regressions, testing::Values(kOldTorch, kNewestTorch));

}  // namespace
}  // namespace stalemate
