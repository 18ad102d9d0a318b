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

// A variable in scope, or else a slot.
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

// None, as a keyword argument, leaves that argument out. Ints is a tuple.
using Operand = std::variant<None, bool, std::int64_t, double, DType, Word, Ints, Ref, Refs>;

enum class Spelling : std::uint8_t {
  function,  // As the operator's row writes it.
  method,    // x.add(y)
  in_place,  // x.add_(y)
  out,       // torch.add(x, y, out=z), where z is one more operand, the last.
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

// result = op(operands). `result` may name an existing variable, but not a slot.
struct Apply {
  static constexpr std::string_view tag = "apply";
  Name result;
  std::string op;
  std::vector<Operand> operands;
  Spelling spelling = Spelling::function;
};

// target = value, where `target` is a variable or a slot.
struct Assign {
  static constexpr std::string_view tag = "assign";
  Name target;
  Operand value;
};

// result = helper(operands)
struct Invoke {
  static constexpr std::string_view tag = "invoke";
  Name result;
  Name helper;
  std::vector<Operand> operands;
};

// Runs `body` inside a knob's context manager.
struct With {
  static constexpr std::string_view tag = "with";
  SetKnob setting;
  Block body;
};

// Branches on a Python value. As with Repeat and Try, a variable that a body introduces ends with that body.
struct If {
  static constexpr std::string_view tag = "if";
  Ref condition;
  Block body;
  Block otherwise;
};

// for _ in range(count)
struct Repeat {
  static constexpr std::string_view tag = "repeat";
  Operand count;
  Block body;
};

// try: body, except Exception: pass
struct Try {
  static constexpr std::string_view tag = "try";
  Block body;
};

struct GraphBreak {
  static constexpr std::string_view tag = "graph_break";
};

using StatementVariant = std::variant<Apply, Assign, Invoke, SetKnob, With, If, Repeat, Try, GraphBreak>;
struct Statement : StatementVariant {
  using Variant = StatementVariant;
  using StatementVariant::StatementVariant;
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
