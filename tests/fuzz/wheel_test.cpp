#include <filesystem>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "harness/pool/provision.hpp"
#include "tests/support/binary.hpp"

namespace stalemate {
namespace {

TEST(Wheel, InstallsAndChecksAModuleThatATestDefines) {
  const ScratchFolder folder;
  ASSERT_EQ(run_program({CMAKE_PROGRAM, "--install", BUILD_FOLDER, "--prefix", folder / "prefix"}).exit_code, 0);
  const Completed installed =
      run_program({"tests/fuzz/package/install_wheel", std::string(kNewestTorch), folder / "prefix", folder.path()});
  ASSERT_EQ(installed.exit_code, 0) << installed.out << installed.err;
  std::filesystem::remove_all(folder / "prefix");
  EXPECT_TRUE(run_program({folder / "env/bin/stalemate", "--version"}).out.starts_with("stalemate "));

  std::filesystem::copy("tests/fuzz/package/live_test.py", folder.path());
  std::filesystem::copy("tests/fuzz/faults/in_models.py", folder.path());
  const auto pytest = [&](const std::string& fault) {
    return run_program({"env", "-C", folder.path(), fault, "env/bin/python", "-m", "pytest", "live_test.py"});
  };
  const Completed healthy = pytest("--unset=FAULT");
  EXPECT_EQ(healthy.exit_code, 0) << healthy.out << healthy.err;
  const Completed faulty = pytest("FAULT=in_models.py");
  EXPECT_THAT(faulty.out, testing::HasSubstr("1 failed, 1 passed"));
  EXPECT_THAT(faulty.out, testing::HasSubstr(">       assert report.ok"));
  EXPECT_THAT(faulty.out, testing::ContainsRegex("value in spoiling with silu\n(.*\n)*  Module +act\n"));
}

}  // namespace
}  // namespace stalemate
