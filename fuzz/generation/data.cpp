#include "fuzz/generation/data.hpp"

#include <algorithm>
#include <limits>
#include <numeric>

namespace stalemate {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();
constexpr double kModest = 100;
// Any more, and a reduction over a row would nearly always be NaN.
constexpr double kEdgeShare = 0.25;

std::int64_t integer_edge(Rng& rng, DType dtype) {
  if (dtype == DType::uint8) return rng.one_of<std::int64_t>({0, 127, 128, 255});
  const std::int64_t most = std::numeric_limits<std::int64_t>::max() >> (64 - 8 * bytes_of(dtype));
  return rng.one_of<std::int64_t>({most, most - 1, -most, -most - 1, 0, -1});
}

double float_edge(Rng& rng, DType dtype) {
  const double wide_denormal = dtype == DType::float64 ? 1e-310 : 1e-39;
  const double denormal = dtype == DType::float16 ? 1e-6 : wide_denormal;
  const double huge = dtype == DType::float16 ? 3e4 : 1e30;
  return rng.one_of({kNaN, kNaN, kInfinity, -kInfinity, -0.0, 0.0, denormal, -denormal, huge, 1 / huge});
}

std::int64_t draw_integer(Rng& rng, const DataRequest& request) {
  if (request.domain == Domain::index) return rng.between(0, request.bound - 1);
  if (request.dtype == DType::boolean) return request.domain == Domain::positive ? 1 : rng.between(0, 1);
  if (request.domain == Domain::unit) return rng.between(0, 1);
  if (request.domain == Domain::positive) return rng.between(1, 7);
  if (request.domain == Domain::any && request.style == DataStyle::edges && rng.chance(kEdgeShare)) {
    return integer_edge(rng, request.dtype);
  }
  const std::int64_t most = request.style == DataStyle::ordinary ? 100 : 7;
  return rng.between(request.dtype == DType::uint8 ? 0 : -most, most);
}

double draw_float(Rng& rng, const DataRequest& request) {
  // Complex infinities and NaNs have no arithmetic that libraries agree on.
  if (request.domain == Domain::any && request.style == DataStyle::edges && kFloats.contains(request.dtype) &&
      rng.chance(kEdgeShare)) {
    return float_edge(rng, request.dtype);
  }
  const bool ordinary = request.style == DataStyle::ordinary;
  const std::int64_t exact_steps = request.domain == Domain::unit ? 8 : 2;
  const std::int64_t steps = ordinary ? 1000 : exact_steps;
  const auto on_grid = [&](std::int64_t low, std::int64_t high) {
    return static_cast<double>(rng.between(low, high)) / static_cast<double>(steps);
  };
  if (request.domain == Domain::unit) return on_grid(1, steps - 1);
  if (request.domain == Domain::positive) return on_grid(ordinary ? 50 : 1, 4 * steps);
  const std::int64_t most = ordinary ? 2500 : 8;
  return on_grid(-most, most);
}

}  // namespace

std::vector<Number> draw_values(Rng& rng, const DataRequest& request) {
  std::vector<Number> values;
  if (request.domain == Domain::distinct_index) {
    Ints indices(std::max<std::int64_t>(request.bound, 1));
    std::ranges::iota(indices, 0);
    rng.shuffle(indices);
    indices.resize(std::clamp<std::size_t>(request.elements, 1, indices.size()));
    return {indices.begin(), indices.end()};
  }
  // The list is repeated to fill the tensor. A prime length keeps the repeats out of step with rows and vector lanes.
  const auto count = std::clamp<std::int64_t>(request.elements, 1, rng.one_of<std::int64_t>({11, 13, 19, 23}));
  const bool whole = (kBool | kIntegers).contains(request.dtype) || request.domain == Domain::index;
  values.reserve(count);
  for (std::int64_t index = 0; index < count; ++index) {
    values.push_back(whole ? Number(draw_integer(rng, request)) : Number(draw_float(rng, request)));
  }
  return values;
}

Scalar draw_scalar(Rng& rng, DType like, Domain domain, DataStyle style) {
  if (like == DType::boolean) return domain == Domain::positive || rng.chance(0.5);
  const bool any_sign = domain == Domain::any || domain == Domain::modest;
  if (kIntegers.contains(like)) {
    if (domain == Domain::unit) return rng.between(0, 1);
    if (any_sign && rng.chance(0.3)) return rng.between(like == DType::uint8 ? 0 : -3, 0);
    return rng.one_of<std::int64_t>({1, 1, 2, 2, 3, 4, 5, 7});
  }
  if (any_sign && rng.chance(0.25)) return rng.one_of({0.0, 0.0, 0.0, -1.0, -0.0});
  if (domain != Domain::unit && rng.chance(0.25)) return rng.one_of({1.0, 1.0, 2.0, 0.5});
  return draw_float(rng, {.style = style, .domain = domain});
}

std::vector<Layout> layouts_for(const TensorSpec& tensor) {
  std::vector layouts = {Layout::contiguous, Layout::offset};
  const std::size_t rank = tensor.shape.size();
  if (rank >= 1) layouts.push_back(Layout::sliced);
  if (rank >= 1 && tensor.shape[0] > 0) layouts.push_back(Layout::expanded);
  if (rank >= 2) layouts.insert(layouts.end(), 3, Layout::transposed);
  if (rank == 4) layouts.insert(layouts.end(), 4, Layout::channels_last);
  if (kComplex.contains(tensor.dtype)) layouts.insert(layouts.end(), 2, Layout::conjugate);
  return layouts;
}

bool within(const Bounds& bounds, Domain domain, std::int64_t bound) {
  switch (domain) {
    case Domain::any:
      return true;
    case Domain::modest:
      return bounds.low >= -kModest && bounds.high <= kModest;
    case Domain::positive:
      return bounds.low > 0 && bounds.high <= kModest;
    case Domain::unit:
      return bounds.low >= 0 && bounds.high <= 1;
    case Domain::index:
    case Domain::distinct_index:
      return bounds.low >= 0 && bounds.high < static_cast<double>(bound) &&
             (bounds.distinct || domain == Domain::index);
  }
  return false;
}

}  // namespace stalemate
