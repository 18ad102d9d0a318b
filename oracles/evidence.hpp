// Further runs of a case, which show how far a correct result can be from eager's.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "harness/observation.hpp"

namespace stalemate {

// An element that flips in every second run escapes this many once in 4,000 times.
inline constexpr std::size_t kNudgedRuns = 12;

// The oracles ask for these in groups, as they need them: see Rerun. EagerVariant says how each is made.
struct Evidence {
  std::optional<Observation> referee;  // In float64.
  std::optional<Observation> widened;  // With half precision widened to float32.
  // Under the machinery of a nudged run, with no nudge. A nudge is credited only with what differs from this run.
  std::optional<Observation> unnudged;
  std::vector<Observation> nudged;  // Complete with kNudgedRuns, however they ended.
  // For a user's model and for direct calls: `unnudged` with other values wherever PyTorch leaves them open.
  std::optional<Observation> refilled;
  std::vector<Observation> zero_fed;  // Each backward pass feeds zeros to every tensor that its call made.
  std::optional<bool> draws_alike;    // Whether the backend drew eager's random numbers in a probe.
  std::vector<Observation> reseeded;  // Eager, with other random numbers.
  std::vector<Observation> reseeded_compiled;
};

// One step in the runs of the Evidence. A run that did not get through it as eager did is left out.
struct StepEvidence {
  using Runs = std::vector<const StepObservation*>;

  const Evidence* all = nullptr;  // Tells which runs have been made at all.
  const StepObservation* referee = nullptr;
  const StepObservation* widened = nullptr;
  const StepObservation* unnudged = nullptr;
  const StepObservation* refilled = nullptr;
  Runs nudged;
  Runs zero_fed;
  Runs reseeded;
  Runs reseeded_compiled;
  bool cut_short = false;  // Some nudged run was cancelled, or ran out of time or memory.
};

// `since` is the earliest step whose effects can reach this one.
StepEvidence evidence_for(const Evidence& evidence, const Observation& eager, std::size_t since, std::size_t step);

// The evidence with `part` applied to each of its runs.
Evidence transformed(Evidence& evidence, const std::function<Observation(Observation&)>& part);

}  // namespace stalemate
