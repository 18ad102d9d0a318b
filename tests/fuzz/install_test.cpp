// tests/long/clone_test.cpp does the same from a clone that it then removes.
#include <gtest/gtest.h>

#include "tests/support/binary.hpp"
#include "tests/support/installed.hpp"

namespace stalemate {
namespace {

namespace fs = std::filesystem;

TEST(Install, CanBeMovedAnywhere) {
  const ScratchFolder folder;
  const Completed run = run_program({CMAKE_PROGRAM, "--install", BUILD_FOLDER, "--prefix", folder / "first"});
  ASSERT_EQ(run.exit_code, 0) << run.err;
  fs::rename(folder / "first", folder / "déjà vu");
  expect_self_contained(folder / "déjà vu");
  expect_licenses(folder / "déjà vu");
  EXPECT_TRUE(fs::exists(folder / "déjà vu/share/stalemate/regressions/default_dtype_factory.json"));
}

TEST(Install, TheArchiveFuzzesWhereverItIsUnpacked) {
  const ScratchFolder folder;
  const Completed run = run_program({CPACK_PROGRAM, "--config", fs::path(BUILD_FOLDER) / "CPackConfig.cmake", "-B",
                                     folder.path(), "-D", "CPACK_PACKAGE_FILE_NAME=stalemate"});
  ASSERT_EQ(run.exit_code, 0) << run.err;
  const fs::path prefix = unpack(folder / "stalemate.tar.gz", folder / "un packed");
  expect_self_contained(prefix);
  expect_licenses(prefix);
  expect_to_fuzz(prefix);
}

}  // namespace
}  // namespace stalemate
