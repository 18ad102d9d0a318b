#include "tests/support/readme.hpp"

#include <filesystem>
#include <sstream>

#include <fmt/format.h>

#include "corpus/storage/files.hpp"
#include "harness/os/folders.hpp"

namespace stalemate {
namespace fs = std::filesystem;

std::vector<std::string> readme_blocks(const std::string& language) {
  const std::string readme = read_file("README.md");
  const std::string fence = fmt::format("\n```{}\n", language);
  std::vector<std::string> blocks;
  for (std::size_t start = readme.find(fence); start != std::string::npos; start = readme.find(fence, start)) {
    start += fence.size();
    blocks.push_back(readme.substr(start, readme.find("```", start) - start));
  }
  return blocks;
}

std::vector<std::string> readme_commands() {
  std::vector<std::string> commands;
  for (const std::string& block : readme_blocks("sh")) {
    std::istringstream lines(block);
    for (std::string line; std::getline(lines, line);) {
      if (line.starts_with("./stalemate ") && !line.starts_with("./stalemate test")) commands.push_back(line);
    }
  }
  return commands;
}

Completed run_as_in_checkout(const std::string& command, const std::string& launcher, const std::string& variables) {
  const ScratchFolder folder;
  for (const fs::path& entry : entries_of(fs::current_path())) {
    // That leaves out the launcher, and the output folders of earlier runs.
    if (!entry.filename().native().starts_with("stalemate"))
      fs::create_symlink(entry, folder.path() / entry.filename());
  }
  fs::create_symlink(fs::absolute(launcher), folder / "stalemate");
  return run_program({"env", "-C", folder.path(), "sh", "-c", fmt::format("{} {}", variables, command)});
}

}  // namespace stalemate
