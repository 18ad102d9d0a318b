// Compares all that one step shows on both sides, once neither has raised.
#pragma once

#include <vector>

#include "harness/observation.hpp"
#include "oracles/masking.hpp"
#include "oracles/verdict.hpp"

namespace stalemate {

// The same step in the runs of the Evidence. A run that did not get through it is left out.
struct StepEvidence {
  const StepObservation* referee = nullptr;
  const StepObservation* widened = nullptr;
  std::vector<const StepObservation*> nudged;
  ScrambledStep scrambled;
  bool fetched = false;     // Some runs have been made.
  bool complete = false;    // No more will be.
  bool sufficient = false;  // And enough got through this step: what they do not explain is a divergence.
};

// What the case itself says about how to read a step.
struct StepTraits {
  bool steered_by_data = false;    // Elements can decide a shape or a branch, and so rounding can.
  bool flushes_denormals = false;  // The case sets that knob.
  bool partial_backward = false;   // A backward that may leave out a graph's output that requires grad.
  bool is_deep = false;            // A whole model: see NumericalOptions::pools_noise.
};

// The divergence of the first kind that applies, with its `step` unset. Abstains with Reason::no_evidence if more
// evidence could change the verdict.
Verdict compare_values(const StepObservation& eager, const StepObservation& compiled, const StepEvidence& evidence,
                       const StepTraits& traits);

}  // namespace stalemate
