// Finds the elements that PyTorch leaves open in a user's model: those that depend on uninitialised memory or on draws.
#pragma once

#include <optional>
#include <string>

#include "harness/observation.hpp"

namespace stalemate {

// One step in each run of a Scrambled. All are null unless each run got through it.
struct ScrambledStep {
  const StepObservation* first = nullptr;
  const StepObservation* refilled = nullptr;
  const StepObservation* reseeded = nullptr;
};

// `compiled`, with eager's elements wherever they are open. Empty if all are. A tensor in which one element follows the
// draws is open as a whole, since the others may have come out alike by chance.
std::optional<TensorData> masked(const TensorData& eager, TensorData compiled, const ScrambledStep& runs,
                                 const std::string& path);

}  // namespace stalemate
