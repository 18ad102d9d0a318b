// The choices that a rule makes to propose operands. The generator supplies them, so rules hold no randomness.
#pragma once

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <optional>

#include "corpus/ir/value.hpp"

namespace stalemate {

enum class Domain : std::uint8_t {
  any,
  modest,          // Finite, and within [-100, 100].
  positive,        // Within (0, 100]: a safe divisor, too.
  unit,            // Within [0, 1].
  index,           // Whole, and within [0, bound).
  distinct_index,  // The same, with no value twice. There must be no more elements than `bound`.
};

struct Wanted {
  DTypeSet dtypes = kAnyDType;
  int min_rank = 0;
  int max_rank = 5;
  std::optional<Ints> shape;            // Exactly this one.
  std::optional<Ints> broadcasts_with;  // Usually the same shape; else one that broadcasts to it.
  bool nonempty = false;
  bool any_size = false;  // A shape with kUnknownSize will do.
  Domain domain = Domain::any;
  std::int64_t bound = 0;
};

struct Chosen {
  Ref ref;
  Tensor tensor;
};

class Chooser {
 public:
  Chooser() = default;
  Chooser(const Chooser&) = delete;
  Chooser& operator=(const Chooser&) = delete;
  virtual ~Chooser() = default;

  // From `low` to `high`, both included.
  virtual std::int64_t integer(std::int64_t low, std::int64_t high) = 0;
  virtual bool chance(double probability) = 0;

  // A variable in scope that fits, or else a new input made to fit.
  virtual Chosen tensor(const Wanted& wanted) = 0;

  // A Python bool, int or float, as `like` is boolean, an integer or neither: a literal, or a Ref to an argument, a
  // slot or a computed value. Neutral constants (0, 1, -1) come up often. Not for Domain::index or distinct_index.
  virtual Operand scalar(DType like, Domain domain = Domain::any) = 0;

  // A Ref to a variable or slot whose value fits, or else to a new one that starts as `initial`. For containers,
  // layers and Python numbers that must not be literals.
  virtual Ref state(const std::function<bool(const Value&)>& fits, const Argument& initial) = 0;

  // Drawn from the sizes and dtypes that this case favours, so that its tensors tend to fit each other.
  virtual std::int64_t size() = 0;  // At least 1.
  virtual Ints shape(int min_rank, int max_rank) = 0;
  virtual DType dtype(DTypeSet among) = 0;

  template <class T>
  T one_of(std::initializer_list<T> options) {
    return *(options.begin() + integer(0, static_cast<std::int64_t>(options.size()) - 1));
  }
};

}  // namespace stalemate
