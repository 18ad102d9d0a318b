#include "oracles/numerical.hpp"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <map>
#include <optional>
#include <utility>

#include "oracles/element_report.hpp"

namespace stalemate {
namespace {

// The greatest spread among many elements is already far out in the tail.
constexpr Real kPooledMargin = 2;

// How many times more elements than in any reseeded run must stand out from the other draws.
constexpr std::size_t kChanceMargin = 4;

// An error is gross if it is this share of the element and of the tensor's median together, or this many tolerances.
constexpr Real kGrossShare = 0.01;
constexpr Real kGrossTolerances = 16;

// The greatest spread among the elements of each power of two.
class PooledSpreads {
 public:
  PooledSpreads(const Elements& eager, const Allowances& allowances) {
    for (std::size_t index = 0; index < eager.size(); ++index) {
      Real& greatest = by_exponent_[exponent_of(eager.at(index))];
      greatest = std::max(greatest, allowances.spread(index));
    }
  }

  // Among the elements that are within a factor of two to four of this one.
  [[nodiscard]] Real near(Element element) const {
    const std::int64_t exponent = exponent_of(element);
    Real greatest = 0;
    for (auto band = by_exponent_.lower_bound(exponent - 1); band != by_exponent_.upper_bound(exponent + 1); ++band) {
      greatest = std::max(greatest, band->second);
    }
    return greatest;
  }

 private:
  static std::int64_t exponent_of(Element element) { return std::ilogb(magnitude(element)); }

  std::map<std::int64_t, Real> by_exponent_;
};

Real median_magnitude(const Elements& elements) {
  std::vector<Real> sizes(elements.size());
  for (std::size_t index = 0; index < sizes.size(); ++index) sizes[index] = magnitude(elements.at(index));
  const auto middle = sizes.begin() + (std::ssize(sizes) / 2);
  std::ranges::nth_element(sizes, middle);
  return *middle;
}

// Looks for what explains each element of one tensor.
class ElementExcuses {
 public:
  ElementExcuses(const Elements& eager, const Allowances& allowances, const NumericalOptions& options)
      : eager_(eager),
        allowances_(&allowances),
        options_(options),
        spread_of_draws_(allowances.spread_of_draws()),
        draws_change_finiteness_(allowances.draws_change_finiteness()),
        median_(options.gross_only ? median_magnitude(eager) : 0) {}

  // Empty if the element is wrong.
  std::optional<Abstain> find(std::size_t index, Element compiled) {
    if (allowances_->is_unspecified(index, compiled)) return Abstain{Reason::unspecified};
    const Element expected = eager_.at(index);
    const Real error = distance(expected, compiled);
    if (const auto closer = closer_to_referee(index, compiled)) return closer;

    const Real base = allowances_->base(index);
    Real allowed = base + (kSpreadMargin * allowances_->spread(index));
    // An integer does not round. It flips, where a number that it was made from is at an edge.
    if (error <= allowed && !eager_.is_discrete()) return within(Reason::rounding, error, allowed);
    if (error <= allowed || allowances_->is_unbounded(index, compiled)) return Abstain{Reason::ill_conditioned};
    if (options_.pools_noise && std::isfinite(error)) {
      if (!pooled_) pooled_.emplace(eager_, *allowances_);
      allowed = base + (kPooledMargin * std::max(pooled_->near(expected), pooled_->near(compiled)));
      if (error <= allowed) return within(Reason::rounding, error, allowed);
    }
    if (std::isinf(error) ? draws_change_finiteness_ : error <= allowed + (kSpreadMargin * spread_of_draws_)) {
      return Abstain{Reason::other_draws};
    }
    if (std::isinf(error)) return std::nullopt;
    if (options_.displaced > 0 && magnitude(compiled) <= 2 * options_.displaced)
      return Abstain{Reason::ill_conditioned};
    const Real gross = std::max(kGrossShare, kGrossTolerances * eager_.format().rtol) * (magnitude(expected) + median_);
    if (options_.gross_only && error <= gross) return Abstain{Reason::no_evidence};
    return std::nullopt;
  }

 private:
  static Abstain within(Reason reason, Real error, Real allowed) {
    return {.reason = reason,
            .nearest = RoundingError{.error = static_cast<double>(error), .allowance = static_cast<double>(allowed)}};
  }

  // The error is then measured from the referee.
  [[nodiscard]] std::optional<Abstain> closer_to_referee(std::size_t index, Element compiled) const {
    const std::optional<Elements>& referee = allowances_->referee();
    if (!referee) return std::nullopt;
    const Element truth = referee->at(index);
    const Real error = distance(compiled, truth);
    const Real eager_error = distance(eager_.at(index), truth);
    const Real allowed = std::isfinite(eager_error) ? eager_error : eager_.format().rtol * magnitude(truth);
    // Being a little nearer than eager is ordinary rounding, whose allowance says more.
    const bool eager_is_off = eager_error > kGrossTolerances * allowances_->base(index);
    if (!eager_is_off || error > (std::isfinite(eager_error) ? allowed / kSpreadMargin : allowed)) return std::nullopt;
    return within(Reason::closer_to_float64, error, allowed);
  }

  Elements eager_;
  const Allowances* allowances_;
  NumericalOptions options_;
  Real spread_of_draws_;
  bool draws_change_finiteness_;
  Real median_;
  std::optional<PooledSpreads> pooled_;  // Made when an element first needs it.
};

bool is_bounded_by(Reason reason) { return is_rounding(reason) || reason == Reason::other_draws; }

double share_used(const Abstain& abstention) {
  const auto& nearest = abstention.nearest;
  return nearest && nearest->allowance > 0 ? nearest->error / nearest->allowance : 0;
}

}  // namespace

Abstain weaker_of(const Abstain& one, const Abstain& other) {
  if (is_rounding(one.reason) != is_rounding(other.reason)) return is_rounding(one.reason) ? other : one;
  if (!is_rounding(one.reason)) return one.reason <= other.reason ? one : other;
  return {.reason = one.reason == other.reason ? one.reason : Reason::rounding,
          .nearest = (share_used(one) >= share_used(other) ? one : other).nearest};
}

bool is_close(const TensorData& eager, const TensorData& compiled) {
  if (eager.bytes == compiled.bytes) return true;
  const auto expected = Elements::of(eager);
  if (!expected || eager.bytes.size() != compiled.bytes.size()) return false;
  const Elements actual = expected->with(compiled.bytes);
  const Allowances allowances(*expected, eager.before, {});
  for (std::size_t index = 0; index < actual.size(); ++index) {
    if (expected->bytes_at(index) != actual.bytes_at(index) && !allowances.agrees(index, actual.at(index)))
      return false;
  }
  return true;
}

NumericalVerdict compare_elements(const TensorData& eager, const TensorData& compiled, const References& references,
                                  const NumericalOptions& options) {
  if (eager.bytes == compiled.bytes) return {};
  const auto expected = Elements::of(eager);
  if (!expected || eager.bytes.size() != compiled.bytes.size()) {
    return {.outcome = Abstain{Reason::opaque}, .bounded = false};
  }
  const Elements actual = expected->with(compiled.bytes);
  const Allowances allowances(*expected, eager.before, references);
  ElementExcuses excuses(*expected, allowances, options);

  std::optional<Abstain> excused;
  std::vector<std::size_t> wrong;
  std::vector<std::size_t> unlike_draws;
  std::size_t unbounded = 0;
  for (std::size_t index = 0; index < actual.size(); ++index) {
    if (expected->bytes_at(index) == actual.bytes_at(index) || allowances.agrees(index, actual.at(index))) continue;
    if (const std::optional<Abstain> excuse = excuses.find(index, actual.at(index))) {
      excused = weaker_of(*excuse, excused.value_or(*excuse));
      if (!is_bounded_by(excuse->reason)) ++unbounded;
      if (excuse->reason == Reason::other_draws && allowances.stands_out_from_draws(index, actual.at(index))) {
        unlike_draws.push_back(index);
      }
    } else {
      wrong.push_back(index);
    }
  }
  // Other draws do not explain the part of a tensor that they leave alone.
  if (!unlike_draws.empty() && unlike_draws.size() > kChanceMargin * allowances.most_standing_out_by_chance()) {
    wrong.insert(wrong.end(), unlike_draws.begin(), unlike_draws.end());
    std::ranges::sort(wrong);
  }
  if (wrong.empty()) {
    return excused ? NumericalVerdict{.outcome = *excused, .bounded = unbounded < actual.size()} : NumericalVerdict{};
  }
  return {.outcome = report_elements(eager, actual, allowances, wrong),
          .wrong_nan = std::ranges::any_of(wrong, [&](std::size_t index) { return is_nan(actual.at(index)); })};
}

}  // namespace stalemate
