// `conform` with a backend that never returns. Each hang takes minutes to confirm.
#include <gtest/gtest.h>
#include <nlohmann/json.hpp>

#include "corpus/storage/files.hpp"
#include "tests/support/binary.hpp"

namespace stalemate {
namespace {

TEST(ConformCommand, GivesUpOnABackendThatNeverReturns) {
  const ScratchFolder folder;
  write_file(folder / "stuck.py",
             "import time, torch\ntorch._dynamo.register_backend(lambda *_: time.sleep(1e6), name='stuck')\n");
  const Completed run = run_stalemate({"conform", "--import", folder / "stuck.py", "--backend", "stuck", "--dtypes",
                                       "float32", "--out", folder / "out", "--json"});
  ASSERT_EQ(run.exit_code, 1) << run.err;
  const auto line = nlohmann::json::parse(run.last_line());
  EXPECT_EQ(line.at("fail"), 2);
  EXPECT_EQ(line.at("pass"), 0);
  EXPECT_GT(line.at("abstained"), 1000);
}

}  // namespace
}  // namespace stalemate
