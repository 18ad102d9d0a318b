#include "corpus/operators/aliases.hpp"

#include <utility>

#include "corpus/operators/operands.hpp"
#include "corpus/operators/tensors.hpp"

namespace stalemate::operators {

Tensor view_of(const Tensor& base, Ints shape, std::optional<Ints> strides, const Modes& modes) {
  // Made without grad mode, such a view may claim to require grad, and backward then fails on it.
  require(modes.grad || !base.requires_grad);
  require(is_affordable(shape));
  Tensor view = base;
  view.shape = std::move(shape);
  view.strides = std::move(strides);

  return view;
}

Tensor view_or_copy(const Tensor& base, Ints shape, const Modes& modes) {
  Tensor result = view_of(base, std::move(shape), std::nullopt, modes);
  result.writable = false;
  return result;
}

Tensor made_contiguous(const Tensor& base, const Modes& modes) {
  if (is_contiguous(base)) return base;
  if (base.strides) return packed(base.dtype, base.shape, base.bounds);
  Tensor result = view_or_copy(base, base.shape, modes);
  result.strides = contiguous_strides(base.shape);
  return result;
}

Tensor reshaped(const Tensor& base, Ints shape, const Modes& modes) {
  require(is_affordable(shape));
  if (!base.strides) return view_or_copy(base, std::move(shape), modes);
  std::optional<Ints> strides = view_strides(base, shape);
  if (!strides) return packed(base.dtype, std::move(shape), base.bounds);
  return view_of(base, std::move(shape), std::move(strides), modes);
}

}  // namespace stalemate::operators
