#include "harness/emitter/snippets.hpp"

#include <algorithm>
#include <stdexcept>

#include <boost/algorithm/string/trim.hpp>
#include <fmt/format.h>

#include "corpus/storage/embedded.hpp"
#include "harness/emitter/source.hpp"

namespace stalemate {
namespace {

std::string text_of_snippet(std::string_view text, std::string_view name) {
  constexpr std::string_view kHeading = "# snippet: ";
  const std::size_t heading = text.find(fmt::format("{}{}\n", kHeading, name));
  if (heading == std::string_view::npos) throw std::logic_error(fmt::format("there is no snippet {}", name));
  text.remove_prefix(text.find('\n', heading));
  // A script has one blank line between its parts.
  return replace_all(boost::trim_copy(std::string(text.substr(0, text.find(kHeading)))), "\n\n\n", "\n\n") + '\n';
}

}  // namespace

std::string cut_snippet(std::string_view file, std::string_view name, const SnippetValues& values) {
  const std::string text = text_of_snippet(file, name);
  std::string filled;
  for (std::string_view rest = text; !rest.empty();) {
    const auto entry = std::ranges::find_if(values, [&](const auto& each) { return rest.starts_with(each.first); });
    if (entry == values.end()) {
      filled += rest.front();
      rest.remove_prefix(1);
      continue;
    }
    const std::string line = filled.substr(filled.rfind('\n') + 1);
    const std::string indentation = line.substr(0, line.find_first_not_of(' '));
    filled += replace_all(boost::trim_right_copy(entry->second), "\n", "\n" + indentation);
    rest.remove_prefix(entry->first.size());
  }
  return filled;
}

std::string emitter_snippet(std::string_view name, const SnippetValues& values) {
  return cut_snippet(text_of_file(emitter_files(), "snippets.py"), name, values);
}

}  // namespace stalemate
