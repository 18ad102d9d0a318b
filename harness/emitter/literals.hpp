// Plain data as Python expressions: numbers, dtypes, tensors, containers and knob values.
#pragma once

#include <string>
#include <string_view>

#include "corpus/ir/case.hpp"
#include "corpus/ir/user_model.hpp"
#include "harness/emitter/device.hpp"
#include "harness/emitter/emitter.hpp"

namespace stalemate {

// What differs between the scripts of one case, apart from what they look at.
struct Style {
  Precision precision = Precision::as_written;
  bool nudged = false;
  bool compiled = true;  // False leaves out what only the compiler would notice: marks, resets and cache artifacts.
  bool moved = false;    // A user's model and its inputs are moved to the device.
  Device device;
};

// Exact, the sign of a zero included.
std::string python_float(double value);
std::string python_text(std::string_view text);  // It must hold no control character.
std::string python_tuple(const Ints& items);
std::string python_dtype(DType dtype);

DType widen(DType dtype, Precision precision);

// Widens the dtypes and casts that a piece of Python names.
std::string widen(std::string python, Precision precision);

// A leaf, without its marks. Values that its dtype cannot hold become the nearest that it can, with NaN as 0 for
// integers.
std::string python_tensor(const TensorSpec& spec, const Style& style);

// The statements that mark the tensor called `tensor`.
std::string python_marks(const TensorSpec& spec, const std::string& tensor);

// Any argument that stands alone: not a Same, an Overlap or a Ref. A Layer has the default dtype.
std::string python_argument(const Argument& argument, const Style& style);

// An operand as it is written where no name is a slot's, and no dtype is widened.
std::string python_operand(const Operand& operand);

// The keywords name the last operands.
std::string python_call(std::string_view callee, std::vector<std::string> operands,
                        const std::vector<std::string>& keywords);

// A knob's setter and its context manager at one of its own values.
std::string python_setter(const SetKnob& setting, const Style& style = {});
std::string python_context(const SetKnob& setting, const Style& style = {});

std::string python_scalar(const Scalar& value);

}  // namespace stalemate
