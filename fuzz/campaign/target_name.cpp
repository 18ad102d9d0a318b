#include "fuzz/campaign/target_name.hpp"

#include <algorithm>
#include <cctype>

#include "reports/text/scrubber.hpp"

namespace stalemate {

std::vector<std::string> import_names(const Target& target) {
  const Scrubber scrubber;
  std::vector<std::string> names;
  for (const std::filesystem::path& file : target.imports) names.push_back(scrubber.text(file.filename().native()));
  return names;
}

std::string target_name(const Summary& summary) {
  std::string name = "torch-" + summary.target.torch_version;
  if (summary.target.device != "cpu") name += "-" + summary.target.device;
  for (const std::string& file : summary.imports) name += "+" + file;
  const auto is_unfit = [](unsigned char letter) { return letter == '/' || std::iscntrl(letter) != 0; };
  std::ranges::replace_if(name, is_unfit, '_');
  return name;
}

}  // namespace stalemate
