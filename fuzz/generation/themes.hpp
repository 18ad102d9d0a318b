// The table of themes.
#pragma once

#include <array>
#include <span>

#include "fuzz/generation/generator.hpp"
#include "fuzz/generation/history_writer.hpp"
#include "fuzz/generation/statement_writer.hpp"

namespace stalemate {

struct ThemeRow {
  Theme theme = Theme::none;
  std::array<double, 4> shares{};  // Its weight among the themes, by the Stage of the backend.
  int least = 0;                   // Operators in a program.
  int most = 0;
  // Turns up what the theme needs, and turns down what would hide its bugs behind others. Any of these may be null.
  void (*configure)(SwarmConfig&, Rng&) = nullptr;
  // Writes the first statements of a program that will have this many operators.
  void (StatementWriter::*opening)(int) = nullptr;
  // The first change of the history. Without one, the program is only called again with other data.
  HistoryWriter::Episode (HistoryWriter::*episode)() = nullptr;
  // Makes a second call from the first. The program must be valid for both.
  void (*second_call)(const SwarmConfig&, Call&) = nullptr;
  // Draws the whole case, in place of all the above.
  Case (*draw)(Rng&, const GeneratorOptions&) = nullptr;
  // For a theme that sets operators side by side, all those that suit it.
  const Rows& (*rows)() = nullptr;
};

std::span<const ThemeRow> all_themes();
const ThemeRow& row_of(Theme theme);

}  // namespace stalemate
