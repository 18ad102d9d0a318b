// Gives a verdict on each value that one step shows.
#pragma once

#include <cstdint>
#include <set>
#include <string>

#include "harness/observation.hpp"
#include "oracles/evidence.hpp"
#include "oracles/verdict.hpp"

namespace stalemate {

// Whether the compiled side has drawn eager's random numbers so far. A probe of the backend settles `unknown`.
enum class Draws : std::uint8_t { alike, unknown, other };

// What the case itself says about how to read a step.
struct StepTraits {
  bool steered_by_data = false;   // Elements can decide a shape or a branch, and so rounding can.
  bool partial_backward = false;  // A backward that may leave out a graph's output that requires grad.
  bool is_model = false;          // See NumericalOptions::pools_noise.
  Draws draws = Draws::alike;
  std::set<std::string> untraced;  // The paths of results that Python computed, and not compiled code.
};

// It sets no `step`. A value that more evidence could decide abstains with Reason::no_evidence until then.
StepVerdict compare_values(const StepObservation& eager, const StepObservation& compiled, const StepEvidence& evidence,
                           const StepTraits& traits);

}  // namespace stalemate
