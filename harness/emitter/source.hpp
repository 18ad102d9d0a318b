// Python source text: indentation, templates and imports.
#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <string>
#include <string_view>

namespace stalemate {

class Source {
 public:
  // Adds each line of `lines` at the current depth. Empty text adds nothing.
  void add(std::string_view lines);

  // Makes sure of one blank line between what has been added and what comes next.
  void separate();

  // Adds "header:" and, one level deeper, whatever `body` adds, or else `pass`.
  void block(std::string_view header, const std::function<void()>& body);

  // Adds `lines` inside one `with` statement, or bare if there are no contexts.
  void add_within(std::span<const std::string> contexts, std::string_view lines);

  [[nodiscard]] const std::string& text() const { return text_; }

 private:
  std::string text_;
  std::size_t depth_ = 0;
};

// The expression, in parentheses if what comes after it would bind more tightly than its sign or its digits.
std::string as_operand(const std::string& expression, std::string_view after);

// Puts the operands in the places of {0}, {1}... Where an operand is "None", a keyword argument "name={N}" is left out,
// and so is a part of a slice.
std::string fill(std::string_view pattern, std::span<const std::string> operands);
std::string fill(std::string_view pattern, std::string_view operand);

std::string replace_all(std::string text, std::string_view old_part, std::string_view new_part);

// Where the parenthesis at `open` is closed.
std::size_t closing_parenthesis(std::string_view text, std::size_t open);

// Whether `text` occurs at the start of a dotted name.
bool uses(std::string_view code, std::string_view text);

// The import statements that `code` needs, `import torch` among them.
std::string imports_for(std::string_view code);

}  // namespace stalemate
