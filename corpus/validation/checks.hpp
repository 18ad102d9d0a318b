// What every check of a case is made of. The first that fails throws a Flaw, which says where and why.
#pragma once

#include <cstddef>
#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include <fmt/format.h>

#include "corpus/ir/program.hpp"
#include "corpus/validation/limits.hpp"

namespace stalemate::validation {

// Never leaves validation: `find_flaw` turns it into its result.
struct Flaw : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// The way down from the case to one of its parts. It lives on the stack, and is spelled out only for a flaw.
struct Trail {
  const Trail* parent = nullptr;
  std::string_view field;  // Empty for an element of a list.
  std::size_t index = 0;

  Trail operator/(std::string_view name) const { return {.parent = this, .field = name}; }
  Trail operator[](std::size_t position) const { return {.parent = this, .index = position}; }

  [[nodiscard]] std::string text() const {
    if (parent == nullptr) return "";
    const std::string above = parent->text();
    if (field.empty()) return fmt::format("{}[{}]", above, index);
    return fmt::format("{}{}{}", above, above.empty() ? "" : ".", field);
  }
};

// A string from the case is always formatted as {:.60?}: quoted, escaped and cut short.
template <class... Details>
void require(bool holds, const Trail& at, fmt::format_string<const Details&...> cause, const Details&... details) {
  if (!holds) throw Flaw(fmt::format("at {}: {}", at.text(), fmt::format(cause, details...)));
}

void check_count(std::size_t count, std::size_t limit, const Trail& at);
void check_range(std::int64_t number, std::int64_t low, std::int64_t high, const Trail& at);

template <class Item, class Check>
void check_each(const std::vector<Item>& items, const Trail& at, Check check, std::size_t limit = kMaxItems) {
  check_count(items.size(), limit, at);
  for (std::size_t index = 0; index < items.size(); ++index) check(items[index], at[index]);
}

// Whether it holds nothing but ASCII letters, digits and this punctuation.
bool is_made_of(std::string_view text, std::string_view punctuation);

void check_name(const Name& name, const Trail& at);
void check_word(const std::string& word, std::string_view punctuation, const Trail& at);

// Prose stays on one line, so that it cannot leave a comment or move a terminal's cursor.
void check_prose(const std::string& text, const Trail& at);

}  // namespace stalemate::validation
