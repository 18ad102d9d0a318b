// The exact oracles: all that can be told without asking what rounding explains. None sets a divergence's `step`.
#pragma once

#include <optional>
#include <string>

#include "harness/observation.hpp"
#include "oracles/verdict.hpp"

namespace stalemate {

// The kind of a difference in this property of the value at `path`.
Kind kind_at(const std::string& path, Property property);

// Presence, type, dtype, shape, device and requires_grad, and the repr of any Python value but a number. Null stands
// for a value that is missing.
std::optional<Divergence> compare_metadata(const std::string& path, const Leaf* eager, const Leaf* compiled);

// Whether PyTorch's generator is in the same state after both steps.
bool drew_alike(const StepObservation& one, const StepObservation& other);

// Which results, arguments and slots share a storage.
std::optional<Divergence> compare_aliasing(const StepObservation& eager, const StepObservation& compiled);

// The strides that matter: those of non-empty results, in dimensions longer than 1.
std::optional<Divergence> compare_strides(const StepObservation& eager, const StepObservation& compiled);

}  // namespace stalemate
