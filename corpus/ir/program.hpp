// The typed IR of a program's functions. Plain values: copy, edit and store them freely.
//
// Each alternative of a variant has a `tag`, its name in JSON. A field that holds its default is left out of a stored
// case, so a default must never change.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "corpus/ir/dtype.hpp"

namespace stalemate {

// A variable, a slot or a helper: one lower-case letter and then digits, so that it can never be read as other Python.
// By convention x0 is a parameter, v0 a local, s0 a slot and h0 a helper. The main function alone is called "f".
using Name = std::string;
inline constexpr std::string_view kMainFunction = "f";

using Ints = std::vector<std::int64_t>;

struct None {
  bool operator==(const None&) const = default;
};

// A variable in scope, or else a slot. As a function operand, a helper.
struct Ref {
  static constexpr std::string_view tag = "ref";
  static constexpr bool transparent = true;
  Name name;
  bool operator==(const Ref&) const = default;
};
using Refs = std::vector<Ref>;  // A Python list of tensors.

// A quoted option, such as "floor": letters, digits and "_-,> " only.
struct Word {
  static constexpr std::string_view tag = "word";
  static constexpr bool transparent = true;
  std::string text;
  bool operator==(const Word&) const = default;
};

// The next three are for direct calls alone.
struct Complex {
  static constexpr std::string_view tag = "complex";
  double real = 0;
  double imag = 0;
  bool operator==(const Complex&) const = default;
};

// A tuple.
struct Floats {
  static constexpr std::string_view tag = "floats";
  static constexpr bool transparent = true;
  std::vector<double> items;
  bool operator==(const Floats&) const = default;
};

// A memory format or a layout, such as "channels_last".
struct Constant {
  static constexpr std::string_view tag = "constant";
  static constexpr bool transparent = true;
  std::string name;
  bool operator==(const Constant&) const = default;
};

// None, as a keyword argument of the operator table, leaves that argument out. Ints is a tuple.
using Operand = std::variant<None, bool, std::int64_t, double, DType, Word, Ints, Ref, Refs, Complex, Floats, Constant>;

enum class Spelling : std::uint8_t {
  function,  // As the operator's row writes it.
  method,    // x.add(y)
  in_place,  // x.add_(y)
  out,       // torch.add(x, y, out=z), where z is one more operand, the last.
  guarded,   // General Python inside `try`. If it raises, its results are the name of the error's type.
};

// One knob at one value, both by name: see corpus/tables/knobs.hpp.
struct SetKnob {
  static constexpr std::string_view tag = "set_knob";
  std::string knob;
  std::string value;
  bool operator==(const SetKnob&) const = default;
};

struct Statement;
using Block = std::vector<Statement>;

// results = op(operands), around its blocks. `op` names a row of the operator table, a row of general Python, or one
// of the forms in corpus/ir/form.hpp, and that row says how many of each there are. Or it names one of PyTorch's own
// functions: see corpus/calls/direct_call.hpp.
struct Statement {
  std::vector<Name> results;
  std::string op;
  std::vector<Operand> operands;
  std::vector<Block> blocks;
  Spelling spelling = Spelling::function;
  std::vector<std::string> keywords;  // The names of the last operands of a direct call.
  bool draws = false;                 // A direct call may draw from PyTorch's generator.
};

enum class FunctionKind : std::uint8_t {
  plain,
  module,             // The main function only: it is the `forward` of the program's module.
  checkpoint,         // Invoked through torch.utils.checkpoint, without reentry.
  autograd_function,  // The forward of a torch.autograd.Function.
  custom_op,          // A torch.library.custom_op, opaque to the compiler.
};

// A helper has one result. An autograd_function or a custom_op takes one tensor, returns a new one of the same dtype
// and shape, reads no slot, and has `gradient * gradient_scale` as its backward.
struct Function {
  Name name;
  FunctionKind kind = FunctionKind::plain;
  std::vector<Name> parameters;
  Block body;
  std::vector<Name> results;  // One is returned bare, several as a tuple.
  double gradient_scale = 1;
};

}  // namespace stalemate
