// The README's commands and its reproducer, just as they stand there.
#include "tests/support/readme.hpp"

#include <algorithm>

#include <gtest/gtest.h>

#include "fuzz/triage/bare_run.hpp"
#include "tests/support/targets.hpp"

namespace stalemate {
namespace {

TEST(Readme, EachCommandRunsToItsEnd) {
  ASSERT_FALSE(readme_commands().empty());
  for (const std::string& command : readme_commands()) {
    const Completed run = run_as_in_checkout(command, "stalemate");
    // 1 says that PyTorch diverged, which a command may be there to show.
    EXPECT_LE(run.exit_code, 1) << command << "\n" << run.err;
    EXPECT_FALSE(run.out.empty()) << command;
  }
}

TEST(Readme, ItsReproducerDivergesOnTheOldPyTorchAlone) {
  const std::vector<std::string> scripts = readme_blocks("python");
  const auto script = std::ranges::find_if(scripts, [](const std::string& text) { return text.contains("DIVERGES"); });
  ASSERT_NE(script, scripts.end());
  const auto never = [] { return false; };
  EXPECT_TRUE(run_bare(provision_torch(kOldTorch), *script, never, false).diverges);
  EXPECT_TRUE(run_bare(provision_torch(kNewestTorch), *script, never, false).agrees);
}

}  // namespace
}  // namespace stalemate
