#include "reports/text/escaping.hpp"

#include <algorithm>
#include <cctype>
#include <cstddef>
#include <cstdint>

#include <boost/nowide/utf/utf.hpp>
#include <fmt/format.h>

#include "harness/emitter/source.hpp"

namespace stalemate {
namespace {

namespace utf = boost::nowide::utf;

bool is_control(char32_t code) {
  return (code < U' ' && code != U'\n' && code != U'\t') || (code >= U'\x7f' && code <= U'\x9f');
}

// Unicode's line separators and direction overrides, and the two code points that XML forbids.
bool is_disruptive(char32_t code) {
  return (code >= U'\u2028' && code <= U'\u202e') || (code >= U'\u2066' && code <= U'\u2069') || code == U'\ufffe' ||
         code == U'\uffff';
}

// A run of backticks that is longer than any in `text`.
std::string fence_for(std::string_view text, std::size_t shortest) {
  std::string fence(shortest, '`');
  while (text.contains(fence)) fence += '`';
  return fence;
}

// An underscore inside a word, as in default_dtype, starts no emphasis.
bool is_markup(std::string_view line, std::size_t at) {
  if (line[at] != '_') return std::string_view("\\`*[]<>&#~$").contains(line[at]);
  return at == 0 || at + 1 == line.size() || !is_alphanumeric(line[at - 1]) || !is_alphanumeric(line[at + 1]);
}

}  // namespace

std::string printable(std::string_view text) {
  std::string shown;
  for (auto next = text.begin(); next != text.end();) {
    const auto start = next;
    const std::uint32_t code = utf::utf_traits<char>::decode(next, text.end());
    if (code == utf::illegal || code == utf::incomplete) {
      shown += fmt::format("\\x{:02x}", static_cast<unsigned char>(*start));
      next = start + 1;
    } else if (is_control(code)) {
      shown += fmt::format("\\x{:02x}", code);
    } else if (is_disruptive(code)) {
      shown += fmt::format("\\u{:04x}", code);
    } else {
      shown.append(start, next);
    }
  }
  return shown;
}

std::string one_line(std::string_view text) {
  std::string line = printable(text);
  std::ranges::replace(line, '\n', ' ');
  std::ranges::replace(line, '\t', ' ');
  return line;
}

std::string xml_text(std::string_view text) {
  std::string escaped;
  for (const char letter : printable(text)) {
    // A parser turns a bare newline or tab in an attribute into a space.
    if (std::string_view("<>&\"'\n\t").contains(letter)) {
      escaped += fmt::format("&#{};", static_cast<int>(letter));
    } else {
      escaped += letter;
    }
  }
  return escaped;
}

std::string markdown_words(std::string_view text) {
  const std::string line = one_line(text);
  std::string escaped;
  for (std::size_t at = 0; at < line.size(); ++at) {
    if (is_markup(line, at)) escaped += '\\';
    escaped += line[at];
  }
  return escaped;
}

std::string markdown_code(std::string_view text) {
  if (text.empty()) return "";
  const std::string line = one_line(text);
  return fmt::format("{0}{1}{2}{1}{0}", fence_for(line, 1), line.contains('`') ? " " : "", line);
}

std::string markdown_cell(std::string_view markdown) {
  std::string cell;
  for (const char letter : markdown) {
    if (letter == '|') cell += '\\';
    cell += letter;
  }
  return cell;
}

std::string markdown_block(std::string_view language, std::string_view text) {
  const std::string body = printable(text);
  return fmt::format("{0}{1}\n{2}{3}{0}\n", fence_for(body, 3), language, body, body.ends_with('\n') ? "" : "\n");
}

std::string in_triple_quotes(std::string_view text) {
  return replace_all(replace_all(std::string(text), "\\", "\\\\"), "'''", R"(\'\'\')");
}

bool is_web_link(std::string_view link) {
  const auto is_plain = [](char letter) {
    return is_alphanumeric(letter) || std::string_view("-._~:/?#&=%+").contains(letter);
  };
  return (link.starts_with("https://") || link.starts_with("http://")) && std::ranges::all_of(link, is_plain);
}

}  // namespace stalemate
