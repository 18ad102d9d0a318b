// The knob table: PyTorch's global state, one row for each piece.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "corpus/operators/operator.hpp"

namespace stalemate {

struct KnobValue {
  std::string_view name;    // As a case stores it: "float64", "on", "off".
  std::string_view python;  // What takes the place of {0}.
  // Each stands in for the row's own, where that does not fit this value.
  std::string_view setter;
  std::string_view context;
};

struct Knob {
  std::string_view name;
  std::vector<KnobValue> values;  // The first is the state in which every case starts.
  std::string_view setter;        // A Python statement, or empty if there is only a context.
  std::string_view context;       // A Python context manager, or empty if there is only a setter.
  std::string_view getter;        // A Python expression whose repr shows the state.
  std::vector<Family> affects;    // The operators that it can change. Empty: any.
  bool inside_programs = false;   // Programs may use its setter or context themselves.
  double weight = 1;          // How often it is chosen, for the many that rarely matter to share less of the search.
  std::string_view reset;     // Statements that undo what a leaked context leaves behind and the setter does not.
  bool splits_loops = false;  // It decides how a long loop is shared out, and changes nothing in a short one.
};

// The reference model reads these rows, by name and with these values:
//   default_dtype (float32, float64, float16, bfloat16), grad_mode (on, off), inference_mode (off, on),
//   autocast (off, bfloat16, float16), autocast_dtype (bfloat16, float16), deterministic (off, on, warn_only).
std::span<const Knob> all_knobs();
// Those that matter only to tensors on a GPU. Any build of PyTorch can set them.
std::span<const Knob> cuda_knobs();

// The two tables above, in that order.
std::span<const Knob> knobs_of_every_device();

const Knob* find_knob(std::string_view name);
const KnobValue* find_value(const Knob& knob, std::string_view name);

// Whether a context's value is not one of the knob's own, but the name of a slot that holds an AutocastObject.
inline bool names_autocast_object(const SetKnob& setting) {
  return setting.knob == "autocast" && setting.value.size() > 1 && setting.value[1] >= '0' && setting.value[1] <= '9';
}

}  // namespace stalemate
