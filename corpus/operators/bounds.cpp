#include "corpus/operators/bounds.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "corpus/operators/operands.hpp"
#include "corpus/operators/promotion.hpp"

namespace stalemate::operators {
namespace {

// Whole numbers up to this are exact in bfloat16, and so in every floating dtype.
constexpr double kExactEverywhere = 256;

// More than one rounding to bfloat16 can add.
constexpr double kRoundingSlack = 0.01;

template <class T>
constexpr Bounds limits() {
  return {static_cast<double>(std::numeric_limits<T>::lowest()), static_cast<double>(std::numeric_limits<T>::max())};
}

double slack(double bound) {
  if (bound == std::trunc(bound) && std::abs(bound) <= kExactEverywhere) return 0;
  return std::max(std::abs(bound) * kRoundingSlack, kSurelyNonzero);
}

}  // namespace

Bounds limits_of(DType dtype) {
  switch (real_part(dtype)) {
    case DType::boolean:
      return {0, 1};
    case DType::uint8:
      return limits<std::uint8_t>();
    case DType::int8:
      return limits<std::int8_t>();
    case DType::int16:
      return limits<std::int16_t>();
    case DType::int32:
      return limits<std::int32_t>();
    case DType::int64:
      return limits<std::int64_t>();
    case DType::float16:
      return {-65504, 65504};
    case DType::bfloat16:
      return {-0x1.FEp127, 0x1.FEp127};
    case DType::float32:
      return limits<float>();
    default:
      return limits<double>();
  }
}

Bounds bounds_of(const Tensor& tensor) {
  Bounds bounds = tensor.bounds;
  if (kIntegral.contains(tensor.dtype)) {
    const Bounds range = limits_of(tensor.dtype);
    bounds.low = std::max(bounds.low, range.low);
    bounds.high = std::min(bounds.high, range.high);
  }
  return bounds;
}

Bounds bounds_of(const Value& value) {
  if (const auto* tensor = std::get_if<Tensor>(&value)) return bounds_of(*tensor);
  if (const std::optional<double> number = number_in(value)) return exactly(*number);
  const std::optional<DType> kind = scalar_kind(value);
  return kind && kIntegral.contains(*kind) ? limits_of(*kind) : Bounds{};
}

Bounds exactly(double value) { return std::isfinite(value) ? Bounds{value, value, value != 0} : Bounds{}; }

Bounds index_below(std::int64_t size) { return {0, static_cast<double>(std::max<std::int64_t>(size - 1, 0))}; }

bool is_finite(const Bounds& bounds) { return std::isfinite(bounds.low) && std::isfinite(bounds.high); }

bool within(const Bounds& bounds, double low, double high) {
  return is_finite(bounds) && low <= bounds.low && bounds.high <= high;
}

bool excludes_zero(const Bounds& bounds) { return bounds.nonzero || bounds.low > 0 || bounds.high < 0; }

Bounds repeated(Bounds bounds) {
  bounds.distinct = false;
  return bounds;
}

Bounds either(const Bounds& left, const Bounds& right) {
  return {std::min(left.low, right.low), std::max(left.high, right.high), left.nonzero && right.nonzero};
}

Bounds stored_as(DType dtype, const Bounds& bounds) {
  if (dtype == DType::boolean || kComplex.contains(dtype) || !is_finite(bounds)) return {};
  const Bounds stored = kIntegers.contains(dtype)
                            ? Bounds{std::trunc(bounds.low), std::trunc(bounds.high)}
                            : Bounds{bounds.low - slack(bounds.low), bounds.high + slack(bounds.high)};
  const Bounds range = limits_of(dtype);
  // Beyond this a double cannot tell whether an int64 has wrapped.
  if (dtype == DType::int64 && !within(stored, -0x1p53, 0x1p53)) return {};
  return within(stored, range.low, range.high) ? stored : Bounds{};
}

bool can_cast(const Tensor& tensor, DType dtype) {
  if (kComplex.contains(tensor.dtype)) return kComplex.contains(dtype);
  if (!kFloats.contains(tensor.dtype) || !kIntegers.contains(dtype)) return true;
  // The largest int64 is no double, so the upper limit itself is left out.
  const Bounds range = limits_of(dtype);
  return within(tensor.bounds, range.low, range.high) && tensor.bounds.high < range.high;
}

bool fits(const Value& number, DType dtype) {
  const std::optional<DType> kind = scalar_kind(number);
  if (!kind) return false;
  if (*kind == DType::boolean || dtype == DType::boolean) return true;
  const std::optional<double> known = number_in(number);
  if (!known) return kWideInexact.contains(dtype) || dtype == DType::bfloat16 || dtype == *kind;
  if (!std::isfinite(*known)) return kInexact.contains(dtype);
  const Bounds range = limits_of(dtype);
  return dtype == *kind ||
         (range.low <= *known && *known <= range.high && (dtype != DType::int64 || *known < range.high));
}

}  // namespace stalemate::operators
