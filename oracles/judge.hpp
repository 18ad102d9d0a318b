// Puts a case's observations before every oracle.
#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "corpus/case.hpp"
#include "harness/observation.hpp"
#include "oracles/verdict.hpp"

namespace stalemate {

// An element that flips in every second run escapes this many once in 4,000 times.
inline constexpr std::size_t kNudgedRuns = 12;

// More eager runs of the same case, which show what rounding can do to it: see EagerVariant. It is complete with
// kNudgedRuns nudged ones, however they ended.
struct Evidence {
  std::optional<Observation> referee;  // Precision::float64
  std::optional<Observation> widened;  // Precision::float32
  std::vector<Observation> nudged;
};

// Pure. Part of the evidence can excuse a difference in elements, but only all of it can make one a divergence.
Judgement judge(const Case& subject, const Observation& eager, const Observation& compiled,
                const Evidence& evidence = {});

// Whether the caller should add to the evidence and judge again.
bool needs_evidence(const Judgement& judgement, const Evidence& evidence);

}  // namespace stalemate
