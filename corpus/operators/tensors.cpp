#include "corpus/operators/tensors.hpp"

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "corpus/operators/bounds.hpp"
#include "corpus/operators/operands.hpp"
#include "corpus/operators/promotion.hpp"

namespace stalemate {
namespace {

using namespace operators;

double rounded_to(DType dtype, double value) {
  if (dtype == DType::boolean) return value != 0 ? 1 : 0;
  if (kIntegers.contains(dtype)) return std::trunc(value);
  if (real_part(dtype) == DType::float64) return value;
  const int half_bits = dtype == DType::bfloat16 ? 8 : 11;
  const int bits = kHalves.contains(dtype) ? half_bits : 24;
  int exponent = 0;
  const double fraction = std::frexp(value, &exponent);
  return std::ldexp(std::nearbyint(std::ldexp(fraction, bits)), exponent - bits);
}

Bounds bounds_of_values(const TensorSpec& spec) {
  if (kComplex.contains(spec.dtype) || spec.values.empty()) return {};
  const auto count = static_cast<std::size_t>(std::max<std::int64_t>(numel(spec.shape), 1));
  const Bounds range = limits_of(spec.dtype);
  std::vector<double> values;
  Bounds span = {range.high, range.low};
  for (const Number& number : std::span(spec.values).first(std::min(count, spec.values.size()))) {
    const double value =
        rounded_to(spec.dtype, std::visit([](auto held) { return static_cast<double>(held); }, number));
    if (!within(exactly(value), range.low, range.high)) return {};
    const bool tiny = value != 0 && std::abs(value) < kSurelyNonzero;
    values.push_back(tiny ? 0 : value);
    span = either(span, tiny ? either(exactly(0), exactly(std::copysign(kSurelyNonzero, value))) : exactly(value));
  }
  std::ranges::sort(values);
  const bool repeats = values.size() < count || spec.layout == Layout::expanded;
  return {.low = span.low,
          .high = span.high,
          .nonzero = !std::ranges::binary_search(values, 0.0),
          .distinct = !repeats && std::ranges::adjacent_find(values) == values.end()};
}

Ints strides_of(Layout layout, Ints shape) {
  const std::size_t rank = shape.size();
  if (layout == Layout::channels_last && rank == 4) return channels_last_strides(shape);
  const bool transposed = layout == Layout::transposed && rank >= 2;
  const bool sliced = layout == Layout::sliced && rank >= 1;
  if (transposed) std::swap(shape[rank - 1], shape[rank - 2]);
  if (sliced) shape.back() *= 2;
  Ints strides = contiguous_strides(shape);
  if (transposed) std::swap(strides[rank - 1], strides[rank - 2]);
  if (sliced) strides.back() = 2;
  if (layout == Layout::expanded && rank >= 1) strides.front() = 0;
  return strides;
}

}  // namespace

Tensor tensor_of(const TensorSpec& spec) {
  return {.dtype = spec.dtype,
          .shape = spec.shape,
          .strides = strides_of(spec.layout, spec.shape),
          .requires_grad = spec.requires_grad,
          .writable = !spec.requires_grad && spec.layout != Layout::expanded,
          .conjugate = spec.layout == Layout::conjugate,
          .bounds = bounds_of_values(spec)};
}

Ints contiguous_strides(const Ints& shape) {
  Ints strides(shape.size(), 1);
  for (std::size_t dim = shape.size(); dim > 1; --dim) {
    strides[dim - 2] = strides[dim - 1] * std::max<std::int64_t>(shape[dim - 1], 1);
  }
  return strides;
}

namespace operators {

bool is_sized(const Ints& shape) {
  return std::ranges::all_of(shape, [](std::int64_t size) { return size >= 0; });
}

bool is_affordable(const Ints& shape) {
  double count = 1;
  for (const std::int64_t size : shape) {
    if (size < kUnknownSize) return false;
    count *= static_cast<double>(std::max<std::int64_t>(size, 1));
  }
  return shape.size() <= kHighestRank && count <= kMostElements;
}

bool is_contiguous(const Tensor& tensor) {
  if (!tensor.strides || !is_sized(tensor.shape)) return false;
  std::int64_t expected = 1;
  for (std::size_t dim = tensor.shape.size(); dim-- > 0;) {
    if (tensor.shape[dim] != 1 && (*tensor.strides)[dim] != expected) return numel(tensor.shape) == 0;
    expected *= tensor.shape[dim];
  }
  return true;
}

bool is_dense(const Tensor& tensor) {
  if (is_contiguous(tensor)) return true;
  if (!tensor.strides || !is_sized(tensor.shape)) return false;
  std::vector<std::pair<std::int64_t, std::int64_t>> steps;
  for (std::size_t dim = 0; dim < tensor.shape.size(); ++dim) {
    if (tensor.shape[dim] != 1) steps.emplace_back((*tensor.strides)[dim], tensor.shape[dim]);
  }
  std::ranges::sort(steps);
  std::int64_t expected = 1;
  for (const auto& [stride, size] : steps) {
    if (stride != expected) return false;
    expected *= size;
  }
  return true;
}

Ints channels_last_strides(const Ints& shape) {
  const Ints strides = contiguous_strides({shape.at(0), shape.at(2), shape.at(3), shape.at(1)});
  return {strides[0], strides[3], strides[1], strides[2]};
}

std::optional<Ints> view_strides(const Tensor& tensor, const Ints& shape) {
  if (is_contiguous(tensor)) return contiguous_strides(shape);
  if (!tensor.strides) return std::nullopt;
  // From the innermost outwards, each new dimension takes its elements from a run of evenly spaced ones.
  Ints strides(shape.size(), 1);
  std::size_t source = tensor.shape.size();
  std::int64_t left = 1;
  std::int64_t step = 1;
  for (std::size_t dim = shape.size(); dim-- > 0;) {
    while (left % shape[dim] != 0) {
      if (source-- == 0) return std::nullopt;
      if (tensor.shape[source] == 1) continue;
      if (left == 1) step = (*tensor.strides)[source];
      if ((*tensor.strides)[source] != step * left) return std::nullopt;
      left *= tensor.shape[source];
    }
    strides[dim] = step;
    step *= shape[dim];
    left /= shape[dim];
  }
  return strides;
}

Tensor fresh(DType dtype, Ints shape, const Bounds& bounds) {
  require(is_affordable(shape));
  Tensor result{.dtype = dtype, .shape = std::move(shape), .bounds = bounds};
  if (result.shape.empty()) result.strides.emplace();
  return result;
}

Tensor packed(DType dtype, Ints shape, const Bounds& bounds) {
  Tensor result = fresh(dtype, std::move(shape), bounds);
  if (is_sized(result.shape)) result.strides = contiguous_strides(result.shape);
  return result;
}

Tensor like(const Tensor& original, DType dtype, const Bounds& bounds) {
  if (original.shape.size() <= 1) return packed(dtype, original.shape, bounds);
  Tensor result = fresh(dtype, original.shape, bounds);
  if (is_dense(original)) result.strides = original.strides;
  return result;
}

Ints with_size(Ints shape, std::size_t dim, std::int64_t size) {
  require(dim < shape.size());
  shape[dim] = size;
  return shape;
}

Ints with_dim(Ints shape, std::size_t dim, std::int64_t size) {
  require(dim <= shape.size());
  shape.insert(shape.begin() + static_cast<std::ptrdiff_t>(dim), size);
  return shape;
}

Ints without_dim(Ints shape, std::size_t dim) {
  require(dim < shape.size());
  shape.erase(shape.begin() + static_cast<std::ptrdiff_t>(dim));
  return shape;
}

Ints joined(Ints front, const Ints& back) {
  front.insert(front.end(), back.begin(), back.end());
  return front;
}

std::int64_t diagonal_length(std::int64_t rows, std::int64_t columns, std::int64_t offset) {
  return std::max<std::int64_t>(offset >= 0 ? std::min(rows, columns - offset) : std::min(rows + offset, columns), 0);
}

Ints leading(const Ints& shape, std::size_t count) {
  require(count <= shape.size());
  return {shape.begin(), shape.begin() + static_cast<std::ptrdiff_t>(count)};
}

Ints after(const Ints& shape, std::size_t count) {
  require(count <= shape.size());
  return {shape.begin() + static_cast<std::ptrdiff_t>(count), shape.end()};
}

}  // namespace operators
}  // namespace stalemate
