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
  for (const auto& result : results) {
    // Once a leak on an error is fixed, both sides raise and leave the same knobs, which counts as no comparison.
    const bool only_raises = result.at("outcome") == "skipped" && result.dump().contains("both raised");
    EXPECT_TRUE(result.at("outcome") == "as_expected" || only_raises) << result;
  }
}

}  // namespace
}  // namespace stalemate
