// It installs a PyTorch that no other test needs.
#include <gtest/gtest.h>

#include "harness/pool/provision.hpp"
#include "tests/support/binary.hpp"

namespace stalemate {
namespace {

TEST(OldTorch, AnInterpreterWithOneExitsWithThreeAndAdvice) {
  const Completed run = run_stalemate({"doctor", "--python", provision_torch("2.9.1")});
  EXPECT_EQ(run.exit_code, 3);
  EXPECT_TRUE(
      run.err.contains("has PyTorch 2.9.1, which is too old. Give --python an interpreter that has PyTorch 2.10"))
      << run.err;
}

}  // namespace
}  // namespace stalemate
