// Results that share, or may share, the memory of an operand.
#pragma once

#include <optional>

#include "corpus/ir/value.hpp"

namespace stalemate::operators {

Tensor view_of(const Tensor& base, Ints shape, std::optional<Ints> strides, const Modes& modes);

// A view or a copy, and the model cannot tell which.
Tensor view_or_copy(const Tensor& base, Ints shape, const Modes& modes);

// What `contiguous` gives.
Tensor made_contiguous(const Tensor& base, const Modes& modes);

// What torch.reshape gives. The shape has as many elements as the base.
Tensor reshaped(const Tensor& base, Ints shape, const Modes& modes);

}  // namespace stalemate::operators
