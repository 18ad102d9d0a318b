// Checked access to the operands of a rule. Whatever does not fit ends the rule with a refusal, so that a rule can be
// written as if its operands were right.
#pragma once

#include <cstddef>
#include <cstdint>
#include <exception>
#include <optional>
#include <span>
#include <string_view>

#include "corpus/ir/value.hpp"

namespace stalemate::operators {

// Never leaves the operator table: `rule` turns it into an empty result.
struct Refusal : std::exception {};

[[noreturn]] void refuse();

inline void require(bool condition) {
  if (!condition) refuse();
}

// A dimension, counted from either end, as an index.
std::size_t wrap_dim(std::int64_t dim, std::size_t rank);

// The value of a Python bool, int or float that the model knows.
std::optional<double> number_in(const Value& value);

// boolean, int64 or float64 for a Python number, known or not.
std::optional<DType> scalar_kind(const Value& value);

class Operands {
 public:
  Operands(std::span<const Value> values, const Modes& modes) : values_(values), modes_(modes) {}

  [[nodiscard]] std::span<const Value> all() const { return values_; }
  [[nodiscard]] const Modes& modes() const { return modes_; }
  const Value& operator[](std::size_t index) const;

  template <class T>
  [[nodiscard]] const T& get(std::size_t index) const {
    const T* value = std::get_if<T>(&(*this)[index]);
    if (value == nullptr) refuse();
    return *value;
  }

  // The operand is None, or the row has no such operand.
  [[nodiscard]] bool absent(std::size_t index) const;

  [[nodiscard]] const Tensor& tensor(std::size_t index = 0) const { return get<Tensor>(index); }
  [[nodiscard]] const Ints& shape(std::size_t index = 0) const { return tensor(index).shape; }
  [[nodiscard]] std::size_t rank(std::size_t index = 0) const { return shape(index).size(); }
  [[nodiscard]] DType dtype(std::size_t index = 0) const { return tensor(index).dtype; }
  [[nodiscard]] std::int64_t size(std::int64_t dim, std::size_t index = 0) const;

  // Small enough for arithmetic on sizes not to overflow.
  [[nodiscard]] std::int64_t integer(std::size_t index) const;
  [[nodiscard]] std::int64_t integer_or(std::size_t index, std::int64_t fallback) const;
  [[nodiscard]] const Ints& integers(std::size_t index) const;

  [[nodiscard]] double number(std::size_t index) const;
  [[nodiscard]] bool flag(std::size_t index) const { return !absent(index) && get<bool>(index); }
  [[nodiscard]] std::string_view word(std::size_t index) const;  // Empty if absent.
  [[nodiscard]] DType dtype_or(std::size_t index, DType fallback) const;

  // The operand as a dimension of the first operand, and the size of that dimension.
  [[nodiscard]] std::size_t dim(std::size_t index) const { return wrap_dim(integer(index), rank()); }
  [[nodiscard]] std::int64_t size_along(std::size_t index) const { return shape()[dim(index)]; }

  // Whether autograd records an operator on these operands.
  [[nodiscard]] bool recorded() const;

 private:
  std::span<const Value> values_;
  Modes modes_;
};

}  // namespace stalemate::operators
