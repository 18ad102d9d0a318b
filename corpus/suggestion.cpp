#include "corpus/suggestion.hpp"

#include <algorithm>
#include <numeric>
#include <vector>

namespace stalemate {
namespace {

// Two swapped letters count as two edits.
constexpr std::size_t kMaxTypos = 2;

std::size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> row(to.size() + 1);
  std::ranges::iota(row, 0);
  for (const char letter : from) {
    std::size_t diagonal = row[0]++;
    for (std::size_t column = 1; column < row.size(); ++column) {
      const std::size_t replaced = diagonal + (letter == to[column - 1] ? 0 : 1);
      diagonal = row[column];
      row[column] = std::min({replaced, row[column] + 1, row[column - 1] + 1});
    }
  }
  return row.back();
}

}  // namespace

std::optional<std::string> suggestion_for(std::string_view word, std::span<const std::string> choices) {
  if (word.empty()) return std::nullopt;
  const auto distance = [&](const std::string& choice) { return edit_distance(word, choice); };
  auto found = std::ranges::min_element(choices, {}, distance);
  if (found == choices.end() || distance(*found) > kMaxTypos) {
    found = std::ranges::find_if(choices, [&](const std::string& choice) { return choice.starts_with(word); });
  }
  return found == choices.end() ? std::nullopt : std::optional(*found);
}

}  // namespace stalemate
