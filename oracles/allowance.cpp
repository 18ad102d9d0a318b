#include "oracles/allowance.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace stalemate {
namespace {

// An element that is written may be off by this share of its change, or else by the rounding of the write itself.
constexpr Real kShareOfChange = 1e-3;
constexpr Real kStepsOfWrite = 2;

// A draw stands out if it is this many times further from eager's than any other is.
constexpr Real kOutstanding = 16;

std::optional<Elements> read_like(const Elements& eager, const TensorData* tensor) {
  const auto elements = tensor == nullptr ? std::nullopt : Elements::of(*tensor);
  return elements && elements->size() == eager.size() ? elements : std::nullopt;
}

std::vector<Elements> read_like(const Elements& eager, const std::vector<const TensorData*>& tensors) {
  std::vector<Elements> all;
  for (const TensorData* tensor : tensors) {
    if (const auto elements = read_like(eager, tensor)) all.push_back(*elements);
  }
  return all;
}

}  // namespace

Allowances::Allowances(const Elements& eager, std::string_view before, const References& references)
    : eager_(eager),
      before_(before.empty() ? std::nullopt : std::optional(eager.with(before))),
      referee_(read_like(eager, references.referee)),
      widened_(read_like(eager, references.widened)),
      unnudged_(read_like(eager, references.unnudged)),
      refilled_(read_like(eager, references.refilled)),
      nudged_(read_like(eager, references.nudged)),
      zero_fed_(read_like(eager, references.zero_fed)),
      reseeded_(read_like(eager, references.reseeded)) {}

bool Allowances::agrees(std::size_t index, Element compiled) const {
  const Real error = distance(eager_.at(index), compiled);
  if (error == 0) return true;
  const bool lost_its_write = before_ && distance(before_->at(index), compiled) == 0;
  return !lost_its_write && error <= std::min(base(index), eager_.format().rtol * magnitude(eager_.at(index)));
}

Real Allowances::base(std::size_t index) const {
  const ElementFormat& format = eager_.format();
  const Element expected = eager_.at(index);
  Real allowed = format.rtol * magnitude(expected);
  if (before_) {
    const Real change = distance(before_->at(index), expected);
    allowed = std::min(allowed, std::max(kShareOfChange * change, kStepsOfWrite * format.eps * magnitude(expected)));
  }
  return allowed + format.least;
}

void Allowances::each_rounded(std::size_t index, const auto& visit) const {
  if (referee_) visit(referee_->at(index));
  if (widened_) visit(widened_->at(index));
  const Element expected = eager_.at(index);
  const Element origin = unnudged_ ? unnudged_->at(index) : expected;
  for (const Elements& run : nudged_) {
    // PyTorch takes other code paths under a dispatch mode. What they change is no effect of rounding.
    const Element moved = run.at(index);
    if (distance(moved, origin) == 0) continue;
    visit(is_finite(moved) && is_finite(origin) && is_finite(expected) ? expected + (moved - origin) : moved);
  }
}

Real Allowances::spread(std::size_t index) const {
  const Element expected = eager_.at(index);
  Real furthest = 0;
  each_rounded(index, [&](Element other) {
    const Real gap = distance(other, expected);
    if (std::isfinite(gap)) furthest = std::max(furthest, gap);
  });
  return furthest;
}

bool Allowances::is_unbounded(std::size_t index, Element compiled) const {
  const Element expected = eager_.at(index);
  bool moves = false;
  bool meets_infinity = false;
  bool meets_nan = false;
  std::optional<Real> largest_finite;
  each_rounded(index, [&](Element other) {
    moves |= distance(other, expected) > 0;
    meets_nan |= is_nan(other);
    meets_infinity |= !is_finite(other) && !is_nan(other);
    if (is_finite(other)) largest_finite = std::max(largest_finite.value_or(0), magnitude(other));
  });
  // An index that moves at all is at a tie, which any number of other elements may share.
  if (eager_.is_discrete()) {
    return moves && eager_.format().dtype == "int64" && expected.real() >= 0 && compiled.real() >= 0;
  }
  // An infinity in only some runs marks a pole or an overflow. A NaN marks the edge of a domain, which is no reason
  // for a finite element to be far off.
  if (meets_infinity && moves) return true;
  // So does a large value that grows with the precision: it is divided by a rounding error.
  const bool grows = referee_ && magnitude(expected) >= 1 &&
                     magnitude(referee_->at(index)) * eager_.format().eps > magnitude(expected);
  if (is_finite(expected)) return !is_finite(compiled) && (meets_nan || (grows && !is_nan(compiled)));
  if (!is_finite(compiled)) return moves;
  return largest_finite && (!is_nan(expected) || magnitude(compiled) <= kSpreadMargin * *largest_finite);
}

bool Allowances::is_unspecified(std::size_t index, Element compiled) const {
  if (unnudged_ && refilled_ && unnudged_->bytes_at(index) != refilled_->bytes_at(index)) return true;
  if (is_finite(compiled)) return false;
  if (eager_.format().category == ElementFormat::Category::complex && !is_finite(eager_.at(index))) return true;
  return is_nan(compiled) &&
         std::ranges::any_of(zero_fed_, [&](const Elements& run) { return !is_finite(run.at(index)); });
}

Real Allowances::spread_of_draws() const {
  Real furthest = 0;
  for (const Elements& run : reseeded_) {
    for (std::size_t index = 0; index < run.size(); ++index) {
      const Real gap = distance(run.at(index), eager_.at(index));
      if (std::isfinite(gap)) furthest = std::max(furthest, gap);
    }
  }
  return furthest;
}

bool Allowances::stands_out_from_draws(std::size_t index, Element compiled) const {
  const Real error = distance(compiled, eager_.at(index));
  return std::ranges::all_of(
      reseeded_, [&](const Elements& run) { return error > kOutstanding * distance(run.at(index), eager_.at(index)); });
}

std::size_t Allowances::most_standing_out_by_chance() const {
  std::vector<std::size_t> counts(reseeded_.size());
  std::vector<Real> gaps(reseeded_.size());
  for (std::size_t index = 0; !gaps.empty() && index < eager_.size(); ++index) {
    std::ranges::transform(reseeded_, gaps.begin(),
                           [&](const Elements& run) { return distance(run.at(index), eager_.at(index)); });
    const auto furthest = std::ranges::max_element(gaps);
    const Real gap = std::exchange(*furthest, 0);
    if (gap > kOutstanding * std::ranges::max(gaps)) ++counts[furthest - gaps.begin()];
  }
  return counts.empty() ? 0 : std::ranges::max(counts);
}

bool Allowances::draws_change_finiteness() const {
  for (const Elements& run : reseeded_) {
    for (std::size_t index = 0; index < run.size(); ++index) {
      if (std::isinf(distance(run.at(index), eager_.at(index)))) return true;
    }
  }
  return false;
}

}  // namespace stalemate
