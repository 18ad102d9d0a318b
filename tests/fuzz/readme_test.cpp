// What can be told of the README without PyTorch. tests/long/readme_test.cpp runs its commands to their end.
#include "tests/support/readme.hpp"

#include <filesystem>
#include <regex>

#include <fmt/format.h>
#include <gtest/gtest.h>

#include "corpus/storage/files.hpp"

namespace stalemate {
namespace {

TEST(Readme, EachCommandGetsAsFarAsInstallingPyTorch) {
  const ScratchFolder cache;
  const std::string bare_machine = fmt::format("PATH=/nowhere STALEMATE_CACHE='{}'", cache.path().string());
  ASSERT_FALSE(readme_commands().empty());
  for (const std::string& command : readme_commands()) {
    const Completed run = run_as_in_checkout(command, stalemate_binary(), bare_machine);
    EXPECT_TRUE(run.exit_code == 0 || run.err.contains("needs micromamba, mamba or conda")) << command << run.err;
  }
}

TEST(Readme, LinksToEachPageAndOnlyToFilesThatExist) {
  const std::string readme = read_file("README.md");
  for (const auto& page : std::filesystem::directory_iterator("docs")) {
    if (page.path().extension() == ".md") EXPECT_TRUE(readme.contains("(" + page.path().string())) << page;
  }
  const std::regex link(R"(\]\(([^:)#]+)[)#])");
  for (std::sregex_iterator match(readme.begin(), readme.end(), link), end; match != end; ++match) {
    EXPECT_TRUE(std::filesystem::exists(match->str(1))) << match->str(1);
  }
}

}  // namespace
}  // namespace stalemate
