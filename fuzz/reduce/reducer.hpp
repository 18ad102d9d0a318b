// The search for a smaller case with the same symptom. It knows no target: all that it learns comes through a Tester.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "fuzz/reduce/passes.hpp"
#include "fuzz/reduce/symptom.hpp"

namespace stalemate {

enum class Effort : std::uint8_t {
  full,
  essential,  // Leave dtypes, values and shapes as they are.
  stop,
};

struct Tester {
  // For each candidate, its divergence if that is the wanted symptom. Candidates are always valid.
  std::function<std::vector<std::optional<Divergence>>(std::span<const Case>, const Divergence& wanted)> test;
  Sampler sample;                                    // Optional.
  std::function<Effort(const FailingCase&)> effort;  // Optional. Asked before each test, with the best case so far.
  std::size_t width = 1;                             // The most candidates in one test.
};

struct Reduction {
  FailingCase failing;
  bool minimal = false;  // No single statement or step can be removed.
};

// The result is valid, and has passed the test or is `failing` itself, but for steps after the diverging one.
Reduction reduce(FailingCase failing, const Tester& tester);

}  // namespace stalemate
