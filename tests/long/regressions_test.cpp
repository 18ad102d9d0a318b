// Every known issue on both versions, as a user replays them.
#include <gtest/gtest.h>
#include <nlohmann/json.hpp>

#include "tests/support/binary.hpp"
#include "tests/support/targets.hpp"

namespace stalemate {
namespace {

TEST(AllRegressions, ReplayAsExpectedOnBothVersions) {
  const Completed run = run_stalemate({"replay", "corpus/regressions", "--torch", std::string(kOldTorch), "--torch",
                                       std::string(kNewestTorch), "--json"});
  ASSERT_EQ(run.exit_code, 0) << run.out << run.err;
  const auto results = nlohmann::json::parse(run.last_line()).at("results");
  EXPECT_FALSE(results.empty());
  for (const auto& result : results) EXPECT_EQ(result.at("outcome"), "as_expected") << result;
}

}  // namespace
}  // namespace stalemate
