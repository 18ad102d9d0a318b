#include "oracles/element_report.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <optional>
#include <ranges>
#include <vector>

namespace stalemate {
namespace {

constexpr std::size_t kWorstShown = 5;

// That of torch.testing.assert_close for float32. A reproducer uses it wherever the bug exceeds it, as readers expect.
constexpr double kFamiliarAtol = 1e-5;

// A fixed backend still draws its own numbers. Rounded up, this stays below the margin beyond which a draw is wrong.
constexpr Real kDrawsMargin = 1.5;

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

class ElementReporter {
 public:
  ElementReporter(const Elements& eager, const Elements& compiled, const Allowances& allowances,
                  std::span<const std::size_t> wrong)
      : eager_(eager), compiled_(compiled), allowances_(&allowances), wrong_(wrong.begin(), wrong.end()) {
    const Real draws = kDrawsMargin * allowances.spread_of_draws();
    for (std::size_t index = 0; index < eager.size(); ++index) {
      shown_.push_back(std::ranges::binary_search(wrong, index) ? 0 : error_at(index));
      possible_.push_back(std::max({shown_.back(), allowances.spread(index), draws}));
    }
    std::ranges::stable_sort(wrong_, std::greater{}, [&](std::size_t index) { return error_at(index); });
  }

  // Prefers a tolerance that covers all the rounding that the runs show, since a fix may round differently. Failing
  // that, it covers the rounding that this compiled run shows, and failing that, only the worst element is checked.
  [[nodiscard]] ElementReport report(const Ints& shape) const {
    const std::optional<Tolerance> tolerance = separating(possible_).or_else([&] { return separating(shown_); });
    const std::vector<std::size_t> exposed = tolerance ? exposed_by(*tolerance) : wrong_;
    ElementReport report{.tolerance = tolerance.value_or(for_worst_alone()),
                         .total = static_cast<std::int64_t>(eager_.size()),
                         .differing = std::ssize(exposed),
                         .eager_error = error_against_referee(eager_),
                         .compiled_error = error_against_referee(compiled_),
                         .isolated = !tolerance};
    const std::optional<Elements>& referee = allowances_->referee();
    for (const std::size_t index : exposed | std::views::take(kWorstShown)) {
      report.worst.push_back({.index = unravel(index, shape),
                              .eager = eager_.print(index),
                              .compiled = compiled_.print(index),
                              .referee = referee ? referee->print(index) : ""});
    }
    return report;
  }

 private:
  [[nodiscard]] Real error_at(std::size_t index) const { return distance(eager_.at(index), compiled_.at(index)); }

  [[nodiscard]] std::vector<std::size_t> exposed_by(const Tolerance& tolerance) const {
    std::vector<std::size_t> exposed;
    std::ranges::copy_if(wrong_, std::back_inserter(exposed), [&](std::size_t index) {
      return error_at(index) > tolerance.atol + (tolerance.rtol * magnitude(eager_.at(index)));
    });
    return exposed;
  }

  // The tolerance that covers each element's `noise` and exposes the most wrong elements, if any exposes one.
  [[nodiscard]] std::optional<Tolerance> separating(std::span<const Real> noise) const {
    if (std::ranges::any_of(noise, [](Real each) { return std::isinf(each); })) return std::nullopt;
    const double usual = eager_.format().rtol;
    std::optional<Tolerance> best;
    std::size_t most = 0;
    for (const double rtol : std::array{usual, 1e-5, 1e-4, 1e-3, 1e-2, 1e-1, 0.0}) {
      if (rtol < usual && rtol > 0) continue;
      Real needed = 0;
      for (std::size_t index = 0; index < noise.size(); ++index) {
        needed = std::max(needed, noise[index] - (rtol * magnitude(eager_.at(index))));
      }
      const double least = round_up(needed);
      for (const double atol : {std::max(least, usual > 0 ? kFamiliarAtol : 0), least}) {
        const std::size_t exposed = exposed_by({.rtol = rtol, .atol = atol}).size();
        if (exposed > most) best = {.rtol = rtol, .atol = atol};
        most = std::max(most, exposed);
      }
      if (most == wrong_.size()) break;
    }
    return best;
  }

  // Rounding up can multiply by 2.5, so this stays below the error.
  [[nodiscard]] Tolerance for_worst_alone() const {
    const Real error = error_at(wrong_.front());
    return {.atol = std::isfinite(error) ? round_up(error / 3) : 0};
  }

  [[nodiscard]] std::optional<double> error_against_referee(const Elements& side) const {
    const std::optional<Elements>& referee = allowances_->referee();
    if (!referee) return std::nullopt;
    Real greatest = 0;
    for (std::size_t index = 0; index < side.size(); ++index) {
      greatest = std::max(greatest, distance(side.at(index), referee->at(index)));
    }
    return static_cast<double>(greatest);
  }

  Elements eager_;
  Elements compiled_;
  const Allowances* allowances_;
  std::vector<std::size_t> wrong_;  // The worst first.
  std::vector<Real> shown_;         // The error of each element that is not wrong.
  std::vector<Real> possible_;      // The same, or its spread if that is greater.
};

}  // namespace

ElementReport report_elements(const TensorData& eager, const Elements& compiled, const Allowances& allowances,
                              std::span<const std::size_t> wrong) {
  ElementReport report = ElementReporter(compiled.with(eager.bytes), compiled, allowances, wrong)
                             .report(eager.sample > 0 ? Ints{eager.sample} : eager.shape);
  report.sampled = eager.sample > 0;
  return report;
}

}  // namespace stalemate
