#include "corpus/operators/elementwise.hpp"

#include <utility>

#include "corpus/operators/bounds.hpp"
#include "corpus/operators/promotion.hpp"
#include "corpus/operators/tensors.hpp"

namespace stalemate::operators {
namespace {

DType output_dtype(Output output, DType common, const Modes& modes) {
  switch (output) {
    case Output::floating:
      return floating(common, modes);
    case Output::real:
      return real_part(common);
    case Output::boolean:
      return DType::boolean;
    default:
      return common;
  }
}

// The result takes the layout of its operands. The model follows that only where they leave no doubt.
std::optional<Ints> shared_strides(std::span<const Value> operands, const Ints& shape) {
  if (!is_sized(shape)) return std::nullopt;
  const Tensor* first = nullptr;
  bool contiguous = true;
  bool alike = true;
  for (const Value& operand : operands) {
    const auto* tensor = std::get_if<Tensor>(&operand);
    if (tensor == nullptr || tensor->shape.empty()) continue;
    if (first == nullptr) first = tensor;
    contiguous = contiguous && is_contiguous(*tensor);
    alike = alike && tensor->shape == shape && tensor->strides == first->strides;
  }
  if (contiguous || shape.size() <= 1) return contiguous_strides(shape);
  return alike && is_dense(*first) ? first->strides : std::nullopt;
}

}  // namespace

Tensor elementwise(const Operands& in, std::size_t count, DTypeSet supported, Output output) {
  const std::span<const Value> operands = in.all().first(count);
  const DType common = result_type(operands, in.modes());
  require(supported.contains(common));
  Ints shape;
  for (const Value& operand : operands) {
    if (const auto* tensor = std::get_if<Tensor>(&operand)) {
      shape = broadcast(shape, tensor->shape);
    } else if (number_in(operand)) {
      require(fits(operand, common));
    }
  }
  Tensor result = fresh(output_dtype(output, common, in.modes()), std::move(shape));
  result.strides = shared_strides(operands, result.shape);
  return result;
}

Rule unary(DTypeSet dtypes, Output output, Parameters options) {
  options.insert(options.begin(), any_size(dtypes));
  return rule(std::move(options), [=](const Operands& in) { return elementwise(in, 1, dtypes, output); });
}

Rule binary(DTypeSet dtypes, Output output) {
  return rule({tensor(dtypes), other(dtypes)}, [=](const Operands& in) { return elementwise(in, 2, dtypes, output); });
}

Rule with_scalar(DTypeSet dtypes, Output output) {
  return rule({any_size(dtypes), scalar()}, [=](const Operands& in) {
    require(dtypes.contains(DType::boolean) || scalar_kind(in[1]) != DType::boolean);
    return elementwise(in, 2, dtypes, output);
  });
}

Rule unpromoted(DTypeSet dtypes) {
  return rule({tensor(dtypes), broadcast_peer()}, [=](const Operands& in) { return elementwise(in, 2, dtypes); });
}

Rule analytic(DTypeSet dtypes) { return unary(dtypes, Output::floating); }

Rule ranged(Rule base, double low, double high) {
  base.infer = [=, infer = std::move(base.infer)](std::span<const Value> values, const Modes& modes) {
    std::optional<Value> result = infer(values, modes);
    auto* tensor = result ? std::get_if<Tensor>(&*result) : nullptr;
    if (tensor != nullptr && is_finite(bounds_of(values.front())))
      tensor->bounds = stored_as(tensor->dtype, {low, high});
    return result;
  };
  return base;
}

}  // namespace stalemate::operators
