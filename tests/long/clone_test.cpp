// What a user does who has only the repository's URL. It builds the last commit from nothing.
#include <gtest/gtest.h>

#include "tests/support/binary.hpp"
#include "tests/support/installed.hpp"

namespace stalemate {
namespace {

namespace fs = std::filesystem;

TEST(Clone, InstallsAndPacksWhatOutlivesIt) {
  const ScratchFolder folder;
  const Completed clone = run_program({"git", "clone", "file://" + fs::current_path().string(), folder / "clone"});
  ASSERT_EQ(clone.exit_code, 0) << clone.err;
  const Completed install = run_program({folder / "clone/stalemate", "install", folder / "prefix"});
  ASSERT_EQ(install.exit_code, 0) << install.err;
  const Completed package = run_program({folder / "clone/stalemate", "package", folder / "archives"});
  ASSERT_EQ(package.exit_code, 0) << package.err;

  fs::remove_all(folder / "clone");
  fs::rename(folder / "prefix", folder / "moved");
  for (const fs::path& prefix : {fs::path(folder / "moved"), unpack(package.last_line(), folder / "unpacked")}) {
    expect_self_contained(prefix);
    expect_licenses(prefix);
    expect_to_fuzz(prefix);
  }
}

}  // namespace
}  // namespace stalemate
