#include "oracles/numerical.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <functional>
#include <limits>
#include <optional>
#include <ranges>
#include <span>

#include "oracles/elements.hpp"

namespace stalemate {
namespace {

constexpr Real kInfinity = std::numeric_limits<Real>::infinity();

// The furthest of a dozen witnesses is about two standard deviations out, and seldom under one. Four times that is
// beyond any rounding error, and still a thousandth of a 1% error in float32.
constexpr Real kSpreadMargin = 4;

// The greatest spread among many elements is already far out in the tail.
constexpr Real kPooledMargin = 2;

// An element is unstable if a witness is this many default tolerances away: a flip or a cancellation, where ordinary
// rounding moves it by one or two.
constexpr Real kUnstableTolerances = 16;

// A dozen witnesses miss about one in a dozen of the elements that flip only rarely. This allows three times that.
constexpr std::size_t kUnstablePerMiss = 4;

constexpr std::size_t kWorstShown = 5;

bool is_discrete(DType dtype) { return (kBool | kIntegers).contains(dtype); }

Real allowance(const Tolerance& tolerance, Element eager) {
  return tolerance.atol + (tolerance.rtol * magnitude(eager));
}

// An element that is not within the default tolerance.
struct Mismatch {
  std::size_t index = 0;
  Real error = 0;
  Real allowance = 0;
};

std::vector<Mismatch> find_mismatches(const Elements& eager, const Elements& compiled, const NumericalOptions& options,
                                      std::size_t at_most = std::numeric_limits<std::size_t>::max()) {
  const Tolerance usual = default_tolerance(eager.dtype());
  std::vector<Mismatch> mismatches;
  for (std::size_t index = 0; index < eager.size() && mismatches.size() < at_most; ++index) {
    if (eager.bytes_at(index) == compiled.bytes_at(index)) continue;
    const Element expected = eager.at(index);
    const Element actual = compiled.at(index);
    const bool underflowed = options.watch_underflow && actual == Element{};
    const Mismatch mismatch{.index = index,
                            .error = distance(expected, actual, eager.dtype()),
                            .allowance = allowance(underflowed ? Tolerance{.rtol = usual.rtol} : usual, expected)};
    if (mismatch.error > mismatch.allowance) mismatches.push_back(mismatch);
  }
  return mismatches;
}

Real greatest_finite(std::span<const Real> values) {
  Real greatest = 0;
  for (const Real value : values) greatest = std::isfinite(value) ? std::max(greatest, value) : greatest;
  return greatest;
}

// The least of 1, 2 and 5 times a power of ten that is not below `value`, for a reproducer that reads well.
double round_up(Real value) {
  if (value <= 0) return 0;
  const Real power = std::pow(Real{10}, std::floor(std::log10(value)));
  for (const int digit : {1, 2, 5}) {
    if (digit * power >= value) return static_cast<double>(digit * power);
  }
  return static_cast<double>(10 * power);
}

Ints unravel(std::size_t flat, const Ints& shape) {
  Ints index(shape.size());
  auto rest = static_cast<std::int64_t>(flat);
  for (std::size_t dim = shape.size(); dim-- > 0;) {
    index[dim] = rest % shape[dim];
    rest /= shape[dim];
  }
  return index;
}

// The two sides of one tensor, and what its witnesses say of each element.
class Comparison {
 public:
  Comparison(const Elements& eager, const Elements& compiled, const Witnesses& witnesses)
      : eager_(eager), compiled_(compiled), referee_(read(witnesses.referee)) {
    if (referee_) witnesses_.push_back(*referee_);
    if (const auto widened = read(witnesses.widened)) witnesses_.push_back(*widened);
    for (const TensorData* tensor : witnesses.nudged) {
      if (const auto nudged = read(tensor)) witnesses_.push_back(*nudged);
    }
  }

  [[nodiscard]] bool is_closer_to_referee(const Mismatch& mismatch) const {
    if (!referee_) return false;
    const Element truth = referee_->at(mismatch.index);
    const Real error = between(compiled_.at(mismatch.index), truth);
    return error <= mismatch.allowance || error < between(eager_.at(mismatch.index), truth);
  }

  [[nodiscard]] bool explains(const Mismatch& mismatch) const {
    return mismatch.error <= mismatch.allowance + reach(spread(mismatch.index));
  }

  // How far the witnesses stray from eager, for each element.
  [[nodiscard]] std::vector<Real> spreads() const {
    std::vector<Real> all(eager_.size());
    for (std::size_t index = 0; index < all.size(); ++index) all[index] = spread(index);
    return all;
  }

  // Whether so many other elements move, and so far, that the witnesses have only happened to miss these.
  [[nodiscard]] bool is_sampling_error(std::span<const Mismatch> wrong, std::span<const Real> spreads) const {
    const Tolerance usual = default_tolerance(eager_.dtype());
    const Real worst_error = std::ranges::max(wrong, {}, &Mismatch::error).error;
    std::size_t as_unstable = 0;
    for (std::size_t index = 0; index < spreads.size(); ++index) {
      const bool unstable = spreads[index] > kUnstableTolerances * allowance(usual, eager_.at(index));
      if (unstable && reach(spreads[index]) >= worst_error) ++as_unstable;
    }
    return as_unstable >= kUnstablePerMiss * wrong.size();
  }

  // A tolerance that covers each element's finite `noise` and exposes the most wrong elements, if any exposes one.
  [[nodiscard]] std::optional<Tolerance> separate(std::span<const Mismatch> wrong, std::span<const Real> noise) const {
    const Tolerance usual = default_tolerance(eager_.dtype());
    const bool below_atol = std::ranges::all_of(wrong, [&](const Mismatch& one) { return one.error <= usual.atol; });
    std::optional<Tolerance> best;
    std::size_t most = 0;
    for (const double rtol : std::array{usual.rtol, 1e-5, 1e-4, 1e-3, 1e-2, 1e-1}) {
      if (rtol < usual.rtol) continue;
      Real atol = 0;
      for (std::size_t index = 0; index < noise.size(); ++index) {
        if (std::isfinite(noise[index])) atol = std::max(atol, noise[index] - (rtol * magnitude(eager_.at(index))));
      }
      const Tolerance candidate{.rtol = rtol, .atol = std::max(round_up(atol), below_atol ? 0 : usual.atol)};
      const std::size_t exposed = exposed_by(candidate, wrong).size();
      if (exposed > most) best = candidate;
      most = std::max(most, exposed);
      if (most == wrong.size()) break;
    }
    return best;
  }

  [[nodiscard]] ElementReport report(const Tolerance& tolerance, std::span<const Mismatch> wrong,
                                     const Ints& shape) const {
    std::vector<Mismatch> exposed = exposed_by(tolerance, wrong);
    std::ranges::stable_sort(exposed, std::greater{}, &Mismatch::error);
    ElementReport report{.tolerance = tolerance,
                         .total = static_cast<std::int64_t>(eager_.size()),
                         .differing = static_cast<std::int64_t>(exposed.size()),
                         .eager_error = error_against_referee(eager_),
                         .compiled_error = error_against_referee(compiled_)};
    for (const Mismatch& mismatch : exposed | std::views::take(kWorstShown)) {
      report.worst.push_back({.index = unravel(mismatch.index, shape),
                              .eager = eager_.print(mismatch.index),
                              .compiled = compiled_.print(mismatch.index),
                              .referee = referee_ ? referee_->print(mismatch.index) : ""});
    }
    return report;
  }

 private:
  [[nodiscard]] Real between(Element left, Element right) const { return distance(left, right, eager_.dtype()); }

  [[nodiscard]] std::optional<Elements> read(const TensorData* witness) const {
    const auto elements = witness == nullptr ? std::nullopt : Elements::of(*witness);
    return elements && elements->size() == eager_.size() ? elements : std::nullopt;
  }

  // Infinite where a witness and eager disagree on whether the element overflows or is NaN.
  [[nodiscard]] Real spread(std::size_t index) const {
    const Element expected = eager_.at(index);
    Real furthest = 0;
    for (const Elements& witness : witnesses_) furthest = std::max(furthest, between(witness.at(index), expected));
    return furthest;
  }

  // How far a correct element may be from eager. An integer that moves at all may be an index, and so move anywhere.
  [[nodiscard]] Real reach(Real spread) const {
    return is_discrete(eager_.dtype()) && spread > 0 ? kInfinity : kSpreadMargin * spread;
  }

  [[nodiscard]] std::vector<Mismatch> exposed_by(const Tolerance& tolerance, std::span<const Mismatch> wrong) const {
    std::vector<Mismatch> exposed;
    std::ranges::copy_if(wrong, std::back_inserter(exposed),
                         [&](const Mismatch& one) { return one.error > allowance(tolerance, eager_.at(one.index)); });
    return exposed;
  }

  [[nodiscard]] std::optional<double> error_against_referee(const Elements& side) const {
    if (!referee_) return std::nullopt;
    Real greatest = 0;
    for (std::size_t index = 0; index < side.size(); ++index) {
      greatest = std::max(greatest, between(side.at(index), referee_->at(index)));
    }
    return static_cast<double>(greatest);
  }

  Elements eager_;
  Elements compiled_;
  std::optional<Elements> referee_;
  std::vector<Elements> witnesses_;
};

// Prefers a tolerance that covers all the rounding that the witnesses show, since a fix may round differently. Failing
// that, it covers the rounding that this compiled run shows.
std::optional<Tolerance> choose_tolerance(const Comparison& comparison, std::span<const Mismatch> wrong,
                                          std::span<const Mismatch> explained, std::vector<Real> spreads) {
  std::vector<Real> shown(spreads.size());
  for (const Mismatch& mismatch : explained) {
    shown[mismatch.index] = mismatch.error;
    spreads[mismatch.index] = std::max(spreads[mismatch.index], mismatch.error);
  }
  return comparison.separate(wrong, spreads).or_else([&] { return comparison.separate(wrong, shown); });
}

}  // namespace

Tolerance default_tolerance(DType dtype) {
  switch (dtype) {
    case DType::float16:
      return {.rtol = 1e-3, .atol = 1e-5};
    case DType::bfloat16:
      return {.rtol = 1.6e-2, .atol = 1e-5};
    case DType::float32:
    case DType::complex64:
      return {.rtol = 1.3e-6, .atol = 1e-5};
    case DType::float64:
    case DType::complex128:
      return {.rtol = 1e-7, .atol = 1e-7};
    default:
      return {};
  }
}

bool is_close(const TensorData& eager, const TensorData& compiled, const NumericalOptions& options) {
  if (eager.bytes == compiled.bytes) return true;
  const auto expected = Elements::of(eager);
  const auto actual = Elements::of(compiled);
  return expected && actual && expected->size() == actual->size() &&
         find_mismatches(*expected, *actual, options, 1).empty();
}

NumericalVerdict compare_elements(const TensorData& eager, const TensorData& compiled, const Witnesses& witnesses,
                                  const NumericalOptions& options) {
  if (eager.bytes == compiled.bytes) return Agree{};
  const auto expected = Elements::of(eager);
  const auto actual = Elements::of(compiled);
  if (!expected || !actual || expected->size() != actual->size()) return Abstain{Reason::no_evidence};

  std::vector<Mismatch> mismatches = find_mismatches(*expected, *actual, options);
  if (mismatches.empty()) return Agree{};
  if (options.excuse_nan) std::erase_if(mismatches, [&](const Mismatch& one) { return is_nan(actual->at(one.index)); });
  if (mismatches.empty()) return Abstain{Reason::unspecified};

  const Comparison comparison(*expected, *actual, witnesses);
  if (std::ranges::all_of(mismatches, [&](const Mismatch& one) { return comparison.is_closer_to_referee(one); })) {
    return Abstain{Reason::closer_to_float64};
  }
  std::vector<Mismatch> explained;
  std::vector<Mismatch> wrong;
  for (const Mismatch& mismatch : mismatches) (comparison.explains(mismatch) ? explained : wrong).push_back(mismatch);
  if (wrong.empty()) return Abstain{Reason::ill_conditioned};

  std::vector<Real> spreads = comparison.spreads();
  if (options.pools_noise) {
    const Real pooled = kPooledMargin * greatest_finite(spreads);
    const auto within =
        std::ranges::partition(wrong, [&](const Mismatch& one) { return one.error > one.allowance + pooled; });
    explained.insert(explained.end(), within.begin(), within.end());
    wrong.erase(within.begin(), within.end());
    if (wrong.empty()) return Abstain{Reason::ill_conditioned};
  }
  if (comparison.is_sampling_error(wrong, spreads)) return Abstain{Reason::ill_conditioned};
  const auto tolerance = choose_tolerance(comparison, wrong, explained, std::move(spreads));
  // Rounding moves other elements of this very tensor further, so no check could tell a fix from the bug.
  if (!tolerance) return Abstain{Reason::ill_conditioned};
  ElementReport report = comparison.report(*tolerance, wrong, eager.sample > 0 ? Ints{eager.sample} : eager.shape);
  report.sampled = eager.sample > 0;
  return report;
}

}  // namespace stalemate
