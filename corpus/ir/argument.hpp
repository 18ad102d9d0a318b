// The data of a case: what a call passes and what a slot holds.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "corpus/ir/program.hpp"

namespace stalemate {

using Number = std::variant<std::int64_t, double>;

// How a tensor lies in memory. Only `expanded` changes which values it holds.
enum class Layout : std::uint8_t {
  contiguous,
  transposed,     // Rank 2 or more: t.mT.contiguous().mT
  sliced,         // Rank 1 or more: every second element of a last dimension twice as long.
  expanded,       // Rank 1 or more: built with a first dimension of 1, then expanded.
  offset,         // Contiguous, starting one element into its storage.
  channels_last,  // Rank 4.
  conjugate,      // Complex: contiguous, with the conjugate bit set.
};

enum class MarkKind : std::uint8_t { dynamic, maybe_dynamic, unbacked, is_static };

// torch._dynamo.mark_dynamic and its relatives.
struct Mark {
  MarkKind kind = MarkKind::dynamic;
  std::int64_t dim = 0;
};

// A leaf tensor. `values` is never empty; it is repeated or cut to fill the shape in row-major order. A complex
// element takes its imaginary part from the next value in the list.
struct TensorSpec {
  static constexpr std::string_view tag = "tensor";
  DType dtype = DType::float32;
  Ints shape;
  std::vector<Number> values;
  Layout layout = Layout::contiguous;
  bool requires_grad = false;
  std::vector<Mark> marks;
};

// The very same object as an earlier argument, which is a TensorSpec.
struct Same {
  static constexpr std::string_view tag = "same";
  std::size_t argument = 0;
};

// base[start:start + rows], where an earlier argument, a contiguous TensorSpec of rank 1 or more without
// requires_grad, is the base's first rows. If the slice fits in that argument, the argument is the base itself;
// otherwise the base is just long enough and is filled by repeating the same values.
struct Overlap {
  static constexpr std::string_view tag = "overlap";
  std::size_t argument = 0;
  std::int64_t start = 0;
  std::int64_t rows = 0;
};

enum class ContainerKind : std::uint8_t { list, deque, dict, ordered_dict };

// A mutable Python container of integers, never empty. A dict's keys are "k0", "k1" and so on.
struct Container {
  static constexpr std::string_view tag = "container";
  ContainerKind kind = ContainerKind::list;
  Ints items;
};

// A torch.nn submodule with float32 weights from a fixed seed: see corpus/operators/layers.hpp.
struct Layer {
  static constexpr std::string_view tag = "layer";
  std::string
      type;  // A row of that table, which takes the size, or a class such as "torch.nn.GRU", which takes the rest.
  std::int64_t size = 1;
  std::vector<Operand> operands;
  std::vector<std::string> keywords;  // The names of the last operands.
};

// A reusable torch.autocast("cpu", dtype=dtype) object. A With whose knob is "autocast" and whose value is the name
// of a slot enters it. Setting that slot changes the object's `fast_dtype` in place.
struct AutocastObject {
  static constexpr std::string_view tag = "autocast_object";
  DType dtype = DType::bfloat16;
};

// Same, Overlap and Ref (which passes a slot or a variable of the setup) are for calls only; Layer and AutocastObject
// for slots only.
using Argument =
    std::variant<None, bool, std::int64_t, double, TensorSpec, Same, Overlap, Ref, Container, Layer, AutocastObject>;

}  // namespace stalemate
