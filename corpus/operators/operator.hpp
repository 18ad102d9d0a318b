// The operator table. One row is all that a new operator needs: families share a rule, and table-wide tests cover it.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "corpus/ir/value.hpp"
#include "corpus/operators/chooser.hpp"

namespace stalemate {

struct Rule {
  // Operands that `infer` will very probably accept, one for each placeholder of the row.
  std::function<std::vector<Operand>(Chooser&)> propose;
  // The result of the functional spelling. Empty if eager would refuse the operands, if PyTorch leaves the result
  // open, or if the rule cannot tell. It must cope with any operands at all, because cases come from files.
  std::function<std::optional<Value>(std::span<const Value>, const Modes&)> infer;
};

// The generator weighs families against each other, and a knob names those that it can affect.
enum class Family : std::uint8_t {
  pointwise,
  comparison,
  bitwise,
  special,
  cast,
  reduction,
  scan,
  sorting,
  view,
  shaping,  // Copies that rearrange: cat, flip, roll, repeat.
  indexing,
  scatter,
  padding,
  matmul,
  convolution,
  pooling,
  normalization,
  attention,
  loss,
  factory,
  random,  // Draws from PyTorch's generator.
  data_dependent,
  idiom,    // Several operators in the shape that one of Inductor's patterns matches.
  raising,  // Certain to raise.
  layer,    // Calls a submodule.
  python,   // Works on Python values: sizes, numbers, containers, `random`, identity.
};

// How far two correct implementations may differ in a floating result.
enum class Rounding : std::uint8_t {
  none,         // Moves, selects or compares: always exact.
  arithmetic,   // Adds and multiplies: exact where the result has few significant bits.
  approximate,  // May be a few units in the last place off for any input.
};

enum class Autocast : std::uint8_t { none, lower, float32, promote };

// The spellings that a row has beside Spelling::function. They are derived from "torch.name({0}, ...)".
struct Spellings {
  bool method = false;
  bool in_place = false;
  bool out = false;
};

struct Operator {
  // Rows that show different results or forms of one operator share the part before a dot: "sort.values".
  std::string_view name;
  // A Python expression with {0}, {1}... for the operands. `torch`, `F`, `math` and `random` are in scope. A keyword
  // argument written "name={N}" is left out when its operand is None. It has no other braces.
  std::string_view python;
  Rule rule;
  Family family = Family::pointwise;
  Rounding rounding = Rounding::approximate;
  Spellings spellings;
  Autocast autocast = Autocast::none;
  bool differentiable = true;  // False if the result never requires grad, even when it is floating.
  bool writes = false;         // Writes to its first operand in the functional spelling too: copy_, fill_, append.
  bool statement = false;      // `python` is a statement, such as "{0}[{1}:] = {2}", and the result is None.
  bool python_random = false;  // Draws from the generator of Python's `random`, and so changes its state.
};

std::span<const Operator> all_operators();
const Operator* find_operator(std::string_view row_name);

// "sort" for the row "sort.values".
inline std::string_view operator_of_row(std::string_view row_name) { return row_name.substr(0, row_name.find('.')); }

// Whether a row counts as a PyTorch operator in a campaign's figures.
inline bool is_tensor_operator(const Operator& row) { return row.family < Family::idiom; }

// How many operands an application of this row has, or nothing if the row lacks that spelling.
std::optional<std::size_t> arity(const Operator& row, Spelling spelling);

// What applying a row does.
struct Effect {
  Value result;                       // A view, or the result of a write, keeps its operand's storage.
  std::optional<std::size_t> writes;  // The operand that is written to.
};

// The row's rule together with all that rules share: autocast, requires_grad, the spelling, limits on size, and the
// safety of a write (a writable destination that shares its storage with no other operand).
std::optional<Effect> infer(const Operator& row, Spelling spelling, std::span<const Value> operands,
                            const Modes& modes);

}  // namespace stalemate
