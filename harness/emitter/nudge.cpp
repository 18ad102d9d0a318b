#include "harness/emitter/nudge.hpp"

#include <ranges>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <magic_enum/magic_enum.hpp>

#include "corpus/operators/numerics.hpp"

namespace stalemate {
namespace {

// One string, which costs far less to compile than a dict would.
std::string numerics_as_words() {
  std::string words;
  for (const AtenNumerics& row : aten_numerics()) {
    const auto name = [](NumericTrait trait) { return magic_enum::enum_name(trait); };
    words += fmt::format("{}:{} ", row.name, fmt::join(row.traits | std::views::transform(name), ","));
  }
  return words;
}

}  // namespace

std::string nudge_definitions(int pattern) {
  static const std::string table = numerics_as_words();
  return fmt::format(
      "from stalemate_worker.nudging import Noise, Nudging, parse_rows\n\nnoise, numerics = Noise({}), "
      "parse_rows(\"{}\")",
      pattern, table);
}

std::string nudge_context(std::optional<Rounding> rounding) {
  return fmt::format(R"(Nudging(noise, numerics, "{}"))", rounding ? magic_enum::enum_name(*rounding) : "unknown");
}

}  // namespace stalemate
