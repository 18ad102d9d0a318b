// What the paths of a StepObservation mean to the oracles.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>
#include <variant>

#include "harness/observation.hpp"

namespace stalemate {

enum class Role : std::uint8_t {
  result,
  argument,
  slot,
  gradient,
  knob,
  generator,  // The digest of a random number generator.
};

inline constexpr std::string_view kTorchGenerator = "knob.torch_rng";

inline Role role_of(std::string_view path) {
  if (path.starts_with("result")) return Role::result;
  if (path.starts_with("args") || path.starts_with("kwargs")) return Role::argument;
  if (path.starts_with("grad")) return Role::gradient;
  if (path.starts_with("knob")) return path.ends_with("_rng") ? Role::generator : Role::knob;
  return Role::slot;
}

// Null if the run did not get through this step.
inline const StepObservation* find_step(const Observation& run, std::size_t step) {
  const auto found = std::ranges::find(run.steps, step, &StepObservation::step);
  return found == run.steps.end() ? nullptr : &*found;
}

// Null if the step shows nothing at this path.
inline const Leaf* leaf_at(const StepObservation& step, const std::string& path) {
  const auto found = step.values.find(path);
  return found == step.values.end() ? nullptr : &found->second;
}

// Null if the step shows no tensor at this path.
inline const TensorData* tensor_at(const StepObservation& step, const std::string& path) {
  return std::get_if<TensorData>(leaf_at(step, path));
}

}  // namespace stalemate
