#include "fuzz/conformance/data.hpp"

#include <algorithm>
#include <array>
#include <limits>
#include <numeric>

namespace stalemate::conformance {
namespace {

constexpr auto kLengths = std::to_array<std::int64_t>({17, 13, 19, 11});
constexpr std::int64_t kScatter = 7;  // Shares no factor with a length, so it steps through every rank once.

// One of `count` values, of which this is the one with so many below it.
struct Rank {
  std::int64_t below = 0;
  std::int64_t count = 1;
};

std::int64_t plain_integer(const DataRequest& request, Rank rank) {
  if (request.domain == Domain::index) return rank.below * request.bound / rank.count;
  if (request.dtype == DType::boolean) return request.domain == Domain::positive ? 1 : rank.below % 2;
  if (request.domain == Domain::unit) return rank.below % 2;
  if (request.domain == Domain::positive) return 1 + rank.below % 7;
  const std::int64_t small = request.dtype == DType::uint8 ? rank.below / 2 : rank.below - rank.count / 2;
  return request.style == DataStyle::ordinary ? 11 * small : small;
}

double plain_float(const DataRequest& request, Rank rank) {
  if (request.style != DataStyle::ordinary) {
    if (request.domain == Domain::unit) return static_cast<double>(1 + rank.below % 7) / 8;
    const std::int64_t halves = request.domain == Domain::positive ? 1 + rank.below % 8 : rank.below - rank.count / 2;
    return static_cast<double>(halves) / 2;
  }
  const std::int64_t thousandths = (1000 * rank.below + 430) / rank.count;
  if (request.domain == Domain::unit) return static_cast<double>(thousandths) / 1000;
  return static_cast<double>(request.domain == Domain::positive ? 4 * thousandths : 5 * thousandths - 2401) / 1000;
}

// Fewer than the shortest list, which keeps some plain values. Libraries agree on no arithmetic for complex ones.
std::vector<Number> edges_of(DType dtype) {
  if (dtype == DType::uint8) return {0, 127, 128, 255};
  if (kIntegers.contains(dtype)) {
    const std::int64_t most = std::numeric_limits<std::int64_t>::max() >> (64 - 8 * bytes_of(dtype));
    return {most, most - 1, -most, -most - 1};
  }
  if (!kFloats.contains(dtype)) return {};
  using Limits = std::numeric_limits<double>;
  const double wide_denormal = dtype == DType::float64 ? 1e-310 : 1e-39;
  const double denormal = dtype == DType::float16 ? 1e-6 : wide_denormal;
  const double huge = dtype == DType::float16 ? 3e4 : 1e30;
  return {Limits::quiet_NaN(), Limits::infinity(), -Limits::infinity(), -0.0, 0.0, denormal, huge, 1 / huge};
}

std::vector<Number> distinct_indices(const DataRequest& request) {
  const std::int64_t bound = std::max<std::int64_t>(request.bound, 1);
  std::int64_t step = bound * 3 / 8 + 1;
  while (std::gcd(step, bound) != 1) ++step;
  std::vector<Number> values;
  for (std::int64_t index = 1; index <= std::clamp<std::int64_t>(request.elements, 1, bound); ++index) {
    values.emplace_back(index * step % bound);
  }
  return values;
}

}  // namespace

std::vector<Number> fixed_values(const DataRequest& request, std::size_t ordinal) {
  if (request.domain == Domain::distinct_index) return distinct_indices(request);
  const bool whole = (kBool | kIntegers).contains(request.dtype) || request.domain == Domain::index;
  const bool has_edges = request.style == DataStyle::edges && request.domain == Domain::any;
  const std::vector<Number> edges = has_edges ? edges_of(request.dtype) : std::vector<Number>();
  const std::int64_t count = kLengths.at(ordinal % kLengths.size());
  std::vector<Number> values;
  for (std::int64_t index = 0; index < std::clamp<std::int64_t>(request.elements, 1, count); ++index) {
    const Rank rank{.below = (kScatter * index + 3 + static_cast<std::int64_t>(ordinal)) % count, .count = count};
    if (index < std::ssize(edges)) {
      values.push_back(edges[index]);
    } else {
      values.push_back(whole ? Number(plain_integer(request, rank)) : Number(plain_float(request, rank)));
    }
  }
  return values;
}

}  // namespace stalemate::conformance
