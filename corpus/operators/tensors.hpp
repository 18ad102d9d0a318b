// The metadata of inputs, and of the new tensors and views that operators return.
#pragma once

#include <cstddef>
#include <optional>

#include "corpus/ir/argument.hpp"
#include "corpus/ir/value.hpp"

namespace stalemate {

// An input as it is built. Its storage is left for the reference model to number.
Tensor tensor_of(const TensorSpec& spec);

Ints contiguous_strides(const Ints& shape);

namespace operators {

// Enough to pass the threshold of Inductor's parallel loops, and still cheap to send and compare.
inline constexpr std::int64_t kMostElements = 300'000;

// One more than an input may have, so that any input can be stacked or unsqueezed.
inline constexpr std::size_t kHighestRank = 6;

bool is_sized(const Ints& shape);       // No size is unknown.
bool is_affordable(const Ints& shape);  // Within the limits above, with no negative size but kUnknownSize.

// Both are false where the strides are unknown. A dense tensor covers its memory once, in any order of dimensions.
bool is_contiguous(const Tensor& tensor);
bool is_dense(const Tensor& tensor);

Ints channels_last_strides(const Ints& shape);

// The strides that `view` gives, or nothing if it would fail or the model cannot tell.
std::optional<Ints> view_strides(const Tensor& tensor, const Ints& shape);

// New tensors: with unknown strides, contiguous, and laid out like the original where that is dense.
Tensor fresh(DType dtype, Ints shape, const Bounds& bounds = {});
Tensor packed(DType dtype, Ints shape, const Bounds& bounds = {});
Tensor like(const Tensor& original, DType dtype, const Bounds& bounds = {});

Ints with_size(Ints shape, std::size_t dim, std::int64_t size);
Ints with_dim(Ints shape, std::size_t dim, std::int64_t size);
Ints without_dim(Ints shape, std::size_t dim);
Ints joined(Ints front, const Ints& back);

std::int64_t diagonal_length(std::int64_t rows, std::int64_t columns, std::int64_t offset);

// The first `count` sizes, and all that follow them.
Ints leading(const Ints& shape, std::size_t count);
Ints after(const Ints& shape, std::size_t count);

}  // namespace operators
}  // namespace stalemate
