// Writes a case as Python. What is run and what is reported both come from here.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

#include "corpus/ir/case.hpp"
#include "harness/emitter/device.hpp"
#include "harness/emitter/script.hpp"

namespace stalemate {

// The least precision that floating tensors have. Widening reaches inputs (after they are rounded to their own dtype),
// slots, modules, dtype operands, the default dtype and autocast.
enum class Precision : std::uint8_t { as_written, float32, float64 };

// The pattern of a run that goes through all that a nudged one does, and moves nothing.
inline constexpr int kNoNudge = -1;

// An eager run. The defaults give the reference; the rest give evidence of what rounding can do.
struct EagerVariant {
  Precision precision = Precision::as_written;
  // Moves each operator's operands and results by a few units in the last place, as its row's Rounding allows, in a
  // pattern that this number fixes.
  std::optional<int> nudge;
  // Gives uninitialised memory the contents that this number fixes. With 1, a direct call also gives another answer
  // wherever PyTorch leaves its result open.
  std::optional<int> fill;
  int reseed = 0;         // Unless 0, PyTorch's generator gets this seed before each call.
  bool zero_fed = false;  // A backward pass starts from every tensor that its call made, with a gradient of zeros.

  bool operator==(const EagerVariant&) const = default;
};

// A compiled run. The defaults give the subject; the rest are triage's experiments. The Python here is our own and
// never comes from a case.
struct CompiledVariant {
  std::size_t compile_from = 0;  // Calls before this step run eagerly, so that the later ones compile afresh.
  std::string at_start;          // Statements that run first, in each process.
  std::string before_each_call;
  std::string after_start;  // Statements that run once `fn` is bound, and for a user's model `model` too.
};

// The case must be well-formed.
Script emit_eager(const Case& subject, const EagerVariant& variant = {}, const Device& device = {});
Script emit_compiled(const Case& subject, const CompiledVariant& variant = {}, const Device& device = {});

// Statements that seed the generators whose draws a compiler may change.
std::string python_reseeding(int seed);

// Records, as the result of step 0, whether the backend draws the random numbers that eager draws.
Script emit_draw_probe(const CompileOptions& options, const Device& device);

// Runs a case of a user's model with a watcher, whose `shown()` gives all that each step records.
struct Watching {
  std::string module;       // That of the worker which defines it.
  std::string watcher;      // An expression that may use `model`.
  bool is_context = false;  // It is entered around each call.
  bool compiled = false;
};
Script emit_watched(const Case& subject, const Watching& watching, const Device& device);

// Records the bytes of the model's tensors, without making room for them.
Script emit_weighing(const UserModel& model);

// Records what harness/worker/script_calls.py finds.
Script emit_script_survey(const std::string& file);

// Calls a user's model once, and records what harness/worker/surveying.py finds.
Script emit_survey(const UserModel& model, Precision precision, const Device& device);

// Statements that put every knob in its starting state, and an expression whose value shows the state of them all.
// Both need only `torch`, and are rows in the sense of Device::of_row.
std::string emit_knob_reset();
std::string emit_knob_probe();

}  // namespace stalemate
