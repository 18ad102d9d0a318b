// What the typing rules and the reference model know about a Python value, without running anything.
#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <variant>
#include <vector>

#include "corpus/ir/argument.hpp"
#include "corpus/python/sort.hpp"

namespace stalemate {

// What is certain of every element. The defaults promise nothing. Rules use it to keep clear of undefined behaviour:
// an index out of range, a duplicate in a scatter, an integer division by zero, a cast that overflows.
struct Bounds {
  double low = -std::numeric_limits<double>::infinity();
  double high = std::numeric_limits<double>::infinity();  // With both finite, no element is NaN either.
  bool nonzero = false;
  bool distinct = false;
};

// A size that depends on the data.
inline constexpr std::int64_t kUnknownSize = -1;

// Memory that no other tensor has yet. The reference model numbers it from 1.
inline constexpr int kNewStorage = 0;

struct Tensor {
  DType dtype = DType::float32;
  Ints shape;
  std::optional<Ints> strides;  // Empty where the model does not know them.
  int storage = kNewStorage;    // Equal where two tensors may share memory.
  bool requires_grad = false;
  // False where a write through this tensor is an error or is undefined: it overlaps itself, it may or may not be a
  // copy, or autograd forbids it (a leaf that requires grad or its view, one of several views, a view made in another
  // mode).
  bool writable = true;
  bool conjugate = false;  // The conjugate or the negative bit may be set.
  Bounds bounds;
};

// A Python number whose value the model cannot know: random.random(), x.item().
struct Unknown {
  DType dtype = DType::float64;  // boolean, int64 or float64.
};

// A mutable container, which never becomes empty.
struct Items {
  ContainerKind kind = ContainerKind::list;
};

struct LayerState {
  Layer layer;
  DType dtype = DType::float32;
  bool training = true;
  bool requires_grad = true;
};

// The "result" of an operator that is certain to raise an ordinary exception at run time, for the sake of its data.
struct Raises {};

// What general Python has made, or an operator that has read it. Only eager can say what it is, or whether it raises.
struct Unpredicted {
  Sort sort = Sort::outcome;
};

using Tensors = std::vector<Tensor>;
using Value = std::variant<None, bool, std::int64_t, double, DType, Word, Ints, Tensor, Tensors, Unknown, Items,
                           LayerState, AutocastObject, Raises, Unpredicted>;

// The knobs that typing depends on.
struct Modes {
  DType default_dtype = DType::float32;
  std::optional<DType> autocast;
  bool grad = true;  // Operators record a graph: grad mode is on, and inference mode is off.
  bool inference = false;
  bool deterministic = false;
};

inline std::int64_t numel(const Ints& shape) {
  std::int64_t count = 1;
  for (const std::int64_t size : shape) count *= size;
  return count;
}

}  // namespace stalemate
