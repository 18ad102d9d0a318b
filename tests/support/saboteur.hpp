// Measures what the oracles miss. It spoils one value of a correct compiled run, and has the run judged again.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "fuzz/run/case_run.hpp"

namespace stalemate {

// The first three change every element of the tensor.
enum class Spoiling : std::uint8_t { scaled, negated, zeroed, one_nan, swapped, dropped_write };

struct SpoiltStep {
  Spoiling spoiling = Spoiling::scaled;
  std::size_t step = 0;
  std::string path;
  std::string role;   // "result", "gradient" or "state".
  std::string dtype;  // "bool" is an integer.
  // At one of the elements that the spoiling changed, eager agrees with its float64 referee.
  bool is_refereed = false;
  std::string outcome;  // "diverges", "agrees", or the reason for an abstention.

  [[nodiscard]] bool is_half_precision() const { return dtype == "float16" || dtype == "bfloat16"; }
};

// Tries each kind of spoiling on a result, a gradient or a written tensor that it changes, in a step drawn from `seed`.
// A change within the dtype's relative tolerance is none. Empty if the run has a silent or loud divergence already.
std::vector<SpoiltStep> sabotage(Pool& pool, const Case& subject, CaseResult correct, std::uint64_t seed);

}  // namespace stalemate
