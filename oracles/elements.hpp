// The elements of an observed tensor, as numbers.
#pragma once

#include <complex>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "harness/observation.hpp"

namespace stalemate {

// Wide enough to hold an element of any dtype exactly, int64 included.
using Real = long double;
using Element = std::complex<Real>;

// A view of a tensor's bytes, which must outlive it.
class Elements {
 public:
  // Empty for a dtype that DType lacks.
  static std::optional<Elements> of(const TensorData& tensor);

  [[nodiscard]] DType dtype() const { return dtype_; }
  [[nodiscard]] std::size_t size() const { return bytes_.size() / width_; }
  [[nodiscard]] std::string_view bytes_at(std::size_t index) const { return bytes_.substr(index * width_, width_); }
  [[nodiscard]] Element at(std::size_t index) const;

  // As Python would show it, with just the digits that the dtype needs.
  [[nodiscard]] std::string print(std::size_t index) const;

 private:
  Elements(DType dtype, std::string_view bytes) : dtype_(dtype), width_(bytes_of(dtype)), bytes_(bytes) {}

  DType dtype_;
  std::size_t width_;
  std::string_view bytes_;
};

// Zero for an element that is not finite, so that it earns no relative tolerance.
Real magnitude(Element element);

// Never NaN. Zero between two NaNs, between equal infinities, and between complex numbers that are both not finite,
// whose parts C leaves open. Infinite between any of those and anything else.
Real distance(Element left, Element right, DType dtype);

bool is_nan(Element element);

// A Python bool, int or float as a tensor of rank 0. Empty for anything else.
std::optional<TensorData> as_scalar_tensor(const PythonData& value);

}  // namespace stalemate
