// The elements of an observed tensor, as numbers.
#pragma once

#include <complex>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "harness/observation.hpp"

namespace stalemate {

// Wide enough to hold an element of any dtype exactly, int64 and uint64 included.
using Real = long double;
using Element = std::complex<Real>;

// How one dtype stores its numbers.
struct ElementFormat {
  enum class Category : std::uint8_t { boolean, integer, real, complex };

  std::string_view dtype;
  std::size_t width = 0;
  Element (*load)(std::string_view bytes) = nullptr;
  Category category = Category::integer;
  double rtol = 0;   // Two elements that are this close agree. For the usual dtypes it is assert_close's default.
  double eps = 0;    // The gap between 1 and the next number.
  double least = 0;  // The smallest positive number, which is the gap between denormals.
};

// A view of a tensor's bytes, which must outlive it.
class Elements {
 public:
  // A dtype whose bits are no number, or that has no format here, reads as unsigned integers, and so must match
  // exactly. It is empty only if such a dtype is wider than 64 bits.
  static std::optional<Elements> of(const TensorData& tensor);

  // Other bytes in the same format.
  [[nodiscard]] Elements with(std::string_view bytes) const { return {*format_, bytes}; }

  [[nodiscard]] const ElementFormat& format() const { return *format_; }
  [[nodiscard]] bool is_discrete() const { return format_->category <= ElementFormat::Category::integer; }
  [[nodiscard]] std::size_t size() const { return bytes_.size() / format_->width; }
  [[nodiscard]] Element at(std::size_t index) const { return format_->load(bytes_at(index)); }
  [[nodiscard]] std::string_view bytes_at(std::size_t index) const {
    return bytes_.substr(index * format_->width, format_->width);
  }

  // As Python would show it, with just the digits that the dtype needs.
  [[nodiscard]] std::string print(std::size_t index) const;

 private:
  Elements(const ElementFormat& format, std::string_view bytes) : format_(&format), bytes_(bytes) {}

  const ElementFormat* format_;
  std::string_view bytes_;
};

bool is_finite(Element element);
bool is_nan(Element element);

// Zero for an element that is not finite, so that it earns no relative tolerance.
Real magnitude(Element element);

// Never NaN. It is zero between two NaNs and between equal infinities, and infinite between those and anything else.
Real distance(Element left, Element right);

// A Python bool, int or float as a tensor of rank 0. Empty for anything else.
std::optional<TensorData> as_scalar_tensor(const PythonData& value);

}  // namespace stalemate
