#include "corpus/operators/promotion.hpp"

#include <algorithm>
#include <optional>

#include "corpus/operators/operands.hpp"

namespace stalemate::operators {
namespace {

using MaybeDType = std::optional<DType>;

void include(MaybeDType& group, DType dtype) { group = group ? promote(*group, dtype) : dtype; }

// A weaker group (tensors without dimensions, then Python numbers) counts only where it is of a higher kind.
MaybeDType combine(MaybeDType strong, MaybeDType weak) {
  if (!strong || !weak) return strong ? strong : weak;
  if (kComplex.contains(*strong)) return strong;
  if (kComplex.contains(*weak)) return kFloats.contains(*strong) ? complex_of(*strong) : *weak;
  if (kFloats.contains(*strong)) return strong;
  return *strong == DType::boolean || kFloats.contains(*weak) ? weak : strong;
}

}  // namespace

DType promote(DType left, DType right) {
  const auto [low, high] = std::minmax(left, right);
  if (low == DType::uint8 && high == DType::int8) return DType::int16;
  if (low == DType::float16 && high == DType::bfloat16) return DType::float32;
  if (low == DType::float64 && high == DType::complex64) return DType::complex128;
  return high;
}

DType result_type(std::span<const Value> operands, const Modes& modes) {
  MaybeDType dimensioned;
  MaybeDType dimensionless;
  MaybeDType numbers;
  for (const Value& operand : operands) {
    if (const auto* tensor = std::get_if<Tensor>(&operand)) {
      include(tensor->shape.empty() ? dimensionless : dimensioned, tensor->dtype);
    } else if (const MaybeDType kind = scalar_kind(operand)) {
      include(numbers, *kind == DType::float64 ? modes.default_dtype : *kind);
    }
  }
  const MaybeDType result = combine(dimensioned, combine(dimensionless, numbers));
  if (!result) refuse();
  return *result;
}

DType floating(DType dtype, const Modes& modes) { return kIntegral.contains(dtype) ? modes.default_dtype : dtype; }

DType real_part(DType dtype) {
  if (!kComplex.contains(dtype)) return dtype;
  return dtype == DType::complex64 ? DType::float32 : DType::float64;
}

DType complex_of(DType dtype) {
  require(kWideInexact.contains(dtype));
  return real_part(dtype) == DType::float32 ? DType::complex64 : DType::complex128;
}

DType autocast_to(DType target, DType dtype, const Modes& modes) {
  return modes.autocast && kFloats.contains(dtype) && dtype != DType::float64 ? target : dtype;
}

DType lowered(DType dtype, const Modes& modes) { return autocast_to(modes.autocast.value_or(dtype), dtype, modes); }

Ints broadcast(const Ints& left, const Ints& right) {
  const bool left_is_longer = left.size() >= right.size();
  Ints result = left_is_longer ? left : right;
  const Ints& shorter = left_is_longer ? right : left;
  const std::size_t lead = result.size() - shorter.size();
  for (std::size_t dim = 0; dim < shorter.size(); ++dim) {
    std::int64_t& size = result[lead + dim];
    if (shorter[dim] == 1) continue;
    require(size == 1 || (size == shorter[dim] && size != kUnknownSize));
    size = shorter[dim];
  }
  return result;
}

bool broadcasts_to(const Ints& shape, const Ints& target) {
  return shape.size() <= target.size() &&
         std::equal(shape.rbegin(), shape.rend(), target.rbegin(), [](std::int64_t size, std::int64_t wanted) {
           return size == 1 || (size == wanted && size != kUnknownSize);
         });
}

}  // namespace stalemate::operators
