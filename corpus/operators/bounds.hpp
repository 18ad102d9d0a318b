// Reasoning about the elements of a tensor through its Bounds.
#pragma once

#include "corpus/ir/value.hpp"

namespace stalemate::operators {

// The smallest normal float16. A number nearer to zero may be rounded or flushed to it.
inline constexpr double kSurelyNonzero = 0x1p-14;

// Every finite value of the dtype.
Bounds limits_of(DType dtype);

// Of a tensor, with what its dtype implies, or of a Python number.
Bounds bounds_of(const Tensor& tensor);
Bounds bounds_of(const Value& value);

Bounds exactly(double value);
Bounds index_below(std::int64_t size);

bool is_finite(const Bounds& bounds);
bool within(const Bounds& bounds, double low, double high);
bool excludes_zero(const Bounds& bounds);

// For elements that are drawn from those described, any number of times.
Bounds repeated(Bounds bounds);
Bounds either(const Bounds& left, const Bounds& right);

// What still holds once exact values are stored in a dtype, which may round or wrap them.
Bounds stored_as(DType dtype, const Bounds& bounds);

// Whether a cast is defined for every element: a float must be within the range of an integer that it becomes.
bool can_cast(const Tensor& tensor, DType dtype);

// Whether a Python number converts to the dtype without PyTorch's overflow error.
bool fits(const Value& number, DType dtype);

}  // namespace stalemate::operators
