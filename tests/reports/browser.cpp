#include "tests/reports/browser.hpp"

#include <cstdlib>

#include <fmt/format.h>

#include "corpus/storage/files.hpp"

namespace stalemate {

nlohmann::json probe_page(const std::filesystem::path& page, std::string_view probe) {
  const std::filesystem::path scripts = "tests/reports";
  write_file(page, fmt::format("{}<script>{{{}{}}}</script>", read_file(page), read_file(scripts / "probing.js"),
                               read_file(scripts / probe)));
  const std::filesystem::path seen = page.parent_path() / "seen.json";
  const std::string command = fmt::format("tests/reports/load_page '{}' >'{}'", page.string(), seen.string());
  // NOLINTNEXTLINE(bugprone-command-processor): the command is the test's own.
  if (std::system(command.c_str()) != 0) return {{"error", "the page could not be loaded in a browser"}};
  return nlohmann::json::parse(read_file(seen));
}

}  // namespace stalemate
