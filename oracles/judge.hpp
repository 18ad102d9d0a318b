// Puts a case's observations before every oracle.
#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "corpus/ir/case.hpp"
#include "harness/observation.hpp"
#include "oracles/verdict.hpp"

namespace stalemate {

// An element that flips in every second run escapes this many once in 4,000 times.
inline constexpr std::size_t kNudgedRuns = 12;

// Eager runs that show what PyTorch leaves open in a program that cannot be read. Each differs from `first` in one way.
struct Scrambled {
  Observation first;
  Observation refilled;  // In the contents of uninitialised memory.
  Observation reseeded;  // In its random draws.
};

// More eager runs of the same case, which show what rounding can do to it: see EagerVariant. It is complete with
// kNudgedRuns nudged ones, however they ended.
struct Evidence {
  std::optional<Observation> referee;  // Precision::float64
  std::optional<Observation> widened;  // Precision::float32
  std::vector<Observation> nudged;
  std::optional<Scrambled> scrambled;  // Comes with the referee, for a user's model.
};

// Pure. Part of the evidence can excuse a difference in elements, but only all of it can make one a divergence.
Judgement judge(const Case& subject, const Observation& eager, const Observation& compiled,
                const Evidence& evidence = {});

// The verdict on one path of a step, as if the step showed nothing else. Both sides must have got through it.
Verdict judge_path(const Case& subject, const Observation& eager, const Observation& compiled, const Evidence& evidence,
                   std::size_t step, const std::string& path);

// Whether the caller should add to the evidence and judge again.
bool needs_evidence(const Judgement& judgement, const Evidence& evidence);

}  // namespace stalemate
