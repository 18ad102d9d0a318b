#include "corpus/validation/operands.hpp"

#include <algorithm>
#include <array>
#include <cctype>

namespace stalemate::validation {

void check_literal(const Operand& operand, const Trail& at) {
  static constexpr auto kConstants = std::to_array<std::string_view>(
      {"contiguous_format", "preserve_format", "channels_last", "channels_last_3d", "strided"});
  if (const auto* word = std::get_if<Word>(&operand)) check_word(word->text, "_-,> ", at);
  if (const auto* ints = std::get_if<Ints>(&operand)) check_count(ints->size(), kMaxItems, at);
  if (const auto* floats = std::get_if<Floats>(&operand)) check_count(floats->items.size(), kMaxItems, at);
  if (const auto* constant = std::get_if<Constant>(&operand))
    require(std::ranges::contains(kConstants, constant->name), at, "there is no constant {:.60?}", constant->name);
}

void check_keywords(const std::vector<std::string>& keywords, std::size_t operands, const Trail& at) {
  // Python's own, which cannot name an argument. ATen has `from`.
  static constexpr auto kReserved = std::to_array<std::string_view>(
      {"and",    "as",   "assert", "async",  "await",    "break", "class", "continue", "def",
       "del",    "elif", "else",   "except", "finally",  "for",   "from",  "global",   "if",
       "import", "in",   "is",     "lambda", "nonlocal", "not",   "or",    "pass",     "raise",
       "return", "try",  "while",  "with",   "yield",    "None",  "True",  "False"});
  require(keywords.size() <= operands, at, "there are more of them than operands");
  check_each(keywords, at, [&](const std::string& keyword, const Trail& keyword_at) {
    check_word(keyword, "_", keyword_at);
    const bool is_name = !keyword.empty() && std::isalpha(static_cast<unsigned char>(keyword.front())) != 0;
    require(is_name && !std::ranges::contains(kReserved, keyword), keyword_at, "{:.60?} is no keyword", keyword);
    require(std::ranges::count(keywords, keyword) == 1, keyword_at, "{} is there twice", keyword);
  });
}

}  // namespace stalemate::validation
