#include "fuzz/versions/bisection.hpp"

#include <algorithm>
#include <map>
#include <ranges>

namespace stalemate {
namespace {

class Bisection {
 public:
  explicit Bisection(const std::function<TrialOutcome(std::size_t)>& try_version) : try_version_(try_version) {}

  TrialOutcome outcome_at(std::size_t place) {
    if (!outcomes_.contains(place)) outcomes_[place] = try_version_(place);
    return outcomes_.at(place);
  }

  // `open` leads away from a version with the bug. Returns the farthest with the bug, and the nearest without.
  std::pair<std::size_t, std::optional<std::size_t>> edge(std::size_t bad, std::vector<std::size_t> open) {
    std::optional<std::size_t> good;
    while (!open.empty()) {
      // One that has been tried costs nothing.
      auto next = std::ranges::find_if(open, [this](std::size_t place) { return outcomes_.contains(place); });
      if (next == open.end()) next = open.begin() + ((std::ssize(open) - 1) / 2);
      switch (outcome_at(*next)) {
        case TrialOutcome::diverges:
          bad = *next;
          open.erase(open.begin(), next + 1);
          break;
        case TrialOutcome::agrees:
          good = *next;
          open.erase(next, open.end());
          break;
        case TrialOutcome::unclear:
          open.erase(next);
      }
    }
    return {bad, good};
  }

 private:
  const std::function<TrialOutcome(std::size_t)>& try_version_;
  std::map<std::size_t, TrialOutcome> outcomes_;
};

}  // namespace

std::optional<BugSpan> bisect_versions(const std::vector<std::size_t>& order,
                                       const std::function<TrialOutcome(std::size_t)>& try_version) {
  Bisection bisection(try_version);
  const auto found = std::ranges::find_if(
      order, [&](std::size_t place) { return bisection.outcome_at(place) == TrialOutcome::diverges; });
  if (found == order.end()) return std::nullopt;
  BugSpan span;
  std::tie(span.first_bad, span.last_good) = bisection.edge(
      *found, std::views::iota(std::size_t{0}, *found) | std::views::reverse | std::ranges::to<std::vector>());
  std::tie(span.last_bad, span.first_fixed) =
      bisection.edge(*found, std::views::iota(*found + 1, order.size()) | std::ranges::to<std::vector>());
  return span;
}

}  // namespace stalemate
