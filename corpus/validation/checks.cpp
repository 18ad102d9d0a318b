#include "corpus/validation/checks.hpp"

#include <algorithm>

namespace stalemate::validation {
namespace {

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }
bool is_lower(char letter) { return letter >= 'a' && letter <= 'z'; }

}  // namespace

void check_count(std::size_t count, std::size_t limit, const Trail& at) {
  require(count <= limit, at, "its length of {} is over the limit of {}", count, limit);
}

void check_range(std::int64_t number, std::int64_t low, std::int64_t high, const Trail& at) {
  require(low <= number && number <= high, at, "{} is not between {} and {}", number, low, high);
}

bool is_made_of(std::string_view text, std::string_view punctuation) {
  return std::ranges::all_of(text, [&](char letter) {
    return is_digit(letter) || is_lower(letter) || (letter >= 'A' && letter <= 'Z') || punctuation.contains(letter);
  });
}

void check_name(const Name& name, const Trail& at) {
  check_count(name.size(), kMaxWordLength, at);
  require(name.size() > 1 && is_lower(name[0]) && std::all_of(name.begin() + 1, name.end(), is_digit), at,
          "{:.60?} is not a name: one lower-case letter and then digits", name);
}

void check_word(const std::string& word, std::string_view punctuation, const Trail& at) {
  check_count(word.size(), kMaxWordLength, at);
  require(is_made_of(word, punctuation), at, "{:.60?} may hold only letters, digits and {:?}", word, punctuation);
}

void check_prose(const std::string& text, const Trail& at) {
  check_count(text.size(), kMaxTextLength, at);
  const auto is_control = [](unsigned char letter) { return letter < ' ' || letter == '\x7f'; };
  require(std::ranges::none_of(text, is_control), at, "{:.60?} holds a control character", text);
}

}  // namespace stalemate::validation
