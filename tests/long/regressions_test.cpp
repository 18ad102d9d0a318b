// Every known issue on both versions, as a user replays them.
#include <gtest/gtest.h>
#include <nlohmann/json.hpp>

#include "corpus/storage/expectations.hpp"
#include "corpus/storage/store.hpp"
#include "corpus/tables/codegen.hpp"
#include "harness/os/folders.hpp"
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
    const Case subject = load_case(result.at("file").get<std::string>());
    const bool should_diverge = expectation_for(subject, result.at("torch_version").get<std::string>()) != nullptr;
    // Cases for Triton are run by the short suite, on a PyTorch that has it.
    const bool may_skip = !should_diverge || asks_for_triton(subject.options);
    EXPECT_TRUE(result.at("outcome") == "as_expected" || (result.at("outcome") == "skipped" && may_skip)) << result;
  }
}

TEST(Promote, ExpectsNoDivergenceOfAVersionThatCompilesNoneOfTheCase) {
  const ScratchFolder folder;
  const Completed run = run_stalemate({"promote", "corpus/regressions/dynamic_divmod.json", "--to", folder / "kept",
                                       "--torch", std::string(kOldTorch), "--torch", std::string(kNewestTorch)});
  ASSERT_TRUE(run.exit_code == 0 && run.out.contains("not compiled")) << run.out << run.err;
  const Case kept = load_case(folder / "kept/dynamic_divmod.json");
  EXPECT_EQ(expectation_for(kept, kOldTorch), nullptr);
  EXPECT_NE(expectation_for(kept, kNewestTorch), nullptr);
}

}  // namespace
}  // namespace stalemate
