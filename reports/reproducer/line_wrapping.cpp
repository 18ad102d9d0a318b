#include "reports/reproducer/line_wrapping.hpp"

#include <algorithm>
#include <ranges>
#include <regex>
#include <utility>
#include <vector>

#include <boost/algorithm/string/trim.hpp>

namespace stalemate {
namespace {

constexpr std::size_t kContinuation = 4;
constexpr std::string_view kDocstring = R"(""")";

// The line with an underscore for each character inside a string, and without its comment.
std::string code_of(std::string line) {
  char quote = 0;
  for (std::size_t at = 0; at < line.size(); ++at) {
    if (quote == 0 && line[at] == '#') return line.substr(0, at);
    if (quote == 0 || line[at] == quote) {
      quote = quote == 0 && (line[at] == '"' || line[at] == '\'') ? line[at] : '\0';
      continue;
    }
    if (line[at] == '\\' && at + 1 < line.size()) line[at++] = '_';
    line[at] = '_';
  }
  return line;
}

int nesting_change(char letter) {
  return static_cast<int>(std::string_view("([{").contains(letter)) -
         static_cast<int>(std::string_view(")]}").contains(letter));
}

// What the longest pair of brackets holds. It is empty if there is none.
std::ranges::iota_view<std::size_t, std::size_t> widest_brackets(const std::string& code) {
  std::ranges::iota_view<std::size_t, std::size_t> widest;
  std::vector<std::size_t> open;
  for (std::size_t at = 0; at < code.size(); ++at) {
    if (nesting_change(code[at]) > 0) open.push_back(at + 1);
    if (nesting_change(code[at]) >= 0 || open.empty()) continue;
    if (at - open.back() > widest.size()) widest = std::views::iota(open.back(), at);
    open.pop_back();
  }
  return widest;
}

// The text, cut before or after each `mark` that stands outside brackets and strings.
std::vector<std::string> pieces_of(const std::string& text, std::string_view mark, bool ends_with_mark) {
  const std::string code = code_of(text);
  std::vector<std::string> pieces;
  std::size_t start = 0;
  int depth = 0;
  for (std::size_t at = 0; at < code.size(); depth += nesting_change(code[at++])) {
    if (depth > 0 || at <= start || !std::string_view(code).substr(at).starts_with(mark)) continue;
    const std::size_t end = at + (ends_with_mark ? mark.size() : 0);
    pieces.push_back(text.substr(start, end - start));
    start = end;
  }
  pieces.push_back(text.substr(start));
  return pieces;
}

std::vector<std::string> words_of_text(std::string_view text) {
  return text | std::views::split(' ') |
         std::views::transform([](auto word) { return std::string(std::string_view(word)) + ' '; }) |
         std::ranges::to<std::vector>();
}

class LineWrapper {
 public:
  void add(std::string_view line) {
    const std::size_t indent = std::min(line.find_first_not_of(' '), line.size());
    const std::string text(line.substr(indent));
    const bool is_prose = in_docstring_ || text.starts_with(kDocstring);
    if (is_prose && std::ranges::distance(std::views::split(text, kDocstring)) == 2) in_docstring_ = !in_docstring_;
    if (is_prose) return add_prose(text, indent, "");
    const std::string code = boost::trim_right_copy(text.substr(0, code_of(text).size()));
    const std::string comment = boost::trim_left_copy(text.substr(code.size()));
    const bool is_for_tools = comment.starts_with("# type:") || comment.starts_with("# noqa");
    if (fits(text, indent) && !is_for_tools) return put(text, indent);
    if (!comment.empty() && !is_for_tools) add_prose(boost::trim_left_copy(comment.substr(1)), indent, "# ");
    if (!code.empty()) add_code(code, indent);
  }

  std::string take() && { return std::move(text_); }

 private:
  static bool fits(std::string_view text, std::size_t indent) { return indent + text.size() <= kReproducerColumns; }

  void put(std::string_view text, std::size_t indent) { text_.append(indent, ' ').append(text).append("\n"); }

  // As many pieces to a line as fit. `write` gets each line.
  static void fill(const std::vector<std::string>& pieces, std::size_t indent, const auto& write) {
    std::string line;
    for (const std::string& piece : pieces) {
      if (!line.empty() && !fits(boost::trim_copy(line + piece), indent))
        write(boost::trim_copy(std::exchange(line, "")));
      line += piece;
    }
    write(boost::trim_copy(line));
  }

  void add_prose(const std::string& text, std::size_t indent, const std::string& mark) {
    fill(words_of_text(text), indent + mark.size(), [&](const std::string& line) { put(mark + line, indent); });
  }

  void add_code(const std::string& text, std::size_t indent) {
    const auto inside = widest_brackets(code_of(text));
    if (fits(text, indent) || inside.empty()) return put(text, indent);
    add_code(text.substr(0, inside.front()), indent);
    add_bracketed(text.substr(inside.front(), inside.size()), indent + kContinuation);
    add_code(text.substr(inside.back() + 1), indent);
  }

  // Inside brackets a line may end anywhere, so it ends at what binds least.
  void add_bracketed(const std::string& text, std::size_t indent) {
    if (fits(text, indent)) return put(text, indent);
    for (const std::string_view mark : {" for ", ", ", " if ", " else ", " or ", " and ", " + "}) {
      const std::vector<std::string> pieces = pieces_of(text, mark, /*ends_with_mark=*/mark == ", ");
      if (pieces.size() > 1) return fill(pieces, indent, [&](const std::string& line) { add_bracketed(line, indent); });
    }
    static const std::regex message(R"re((f?")([^"/]*)"(,?))re");
    std::smatch parts;
    if (!std::regex_match(text, parts, message)) return add_code(text, indent);
    add_message(parts[1], parts[2], parts[3], indent);
  }

  // Python joins strings that stand next to each other. They are cut after spaces outside the fields of an f-string.
  void add_message(const std::string& opening, std::string text, const std::string& after, std::size_t indent) {
    const std::size_t room = kReproducerColumns - std::min(kReproducerColumns, indent + opening.size() + 2);
    while (text.size() > room) {
      std::size_t cut = 0;
      int depth = 0;
      for (std::size_t at = 0; at < room; ++at) {
        depth += static_cast<int>(text[at] == '{') - static_cast<int>(text[at] == '}');
        if (depth == 0 && text[at] == ' ') cut = at + 1;
      }
      if (cut == 0) break;
      put(opening + text.substr(0, cut) + '"', indent);
      text.erase(0, cut);
    }
    put(opening + text + '"' + after, indent);
  }

  std::string text_;
  bool in_docstring_ = false;
};

}  // namespace

std::string wrapped_python(std::string_view script) {
  if (script.ends_with('\n')) script.remove_suffix(1);
  LineWrapper wrapper;
  for (const auto line : std::views::split(script, '\n')) wrapper.add(std::string_view(line));
  return std::move(wrapper).take();
}

}  // namespace stalemate
