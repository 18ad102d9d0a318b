#include "fuzz/search/mutation_rounds.hpp"

#include <algorithm>
#include <functional>
#include <ranges>
#include <utility>

namespace stalemate {
namespace {

// The next parent is chosen only when these have all ended. A pool holds a few times as many cases, so with fewer the
// mutants could not get their share of it.
constexpr std::size_t kMutantsInRound = 6;
constexpr int kMostEmptyRounds = 20;

}  // namespace

std::optional<CaseId> MutationRounds::open_parent() {
  // libFuzzer also chooses the input that it started with, which is no case.
  for (int tries = 0; !chosen_parent() && tries < kMostEmptyRounds; ++tries) skip_parent();
  return begun_ < kMutantsInRound ? chosen_parent() : std::nullopt;
}

void MutationRounds::finish_mutant(CaseId id, std::span<const Feature> features, std::size_t fresh) {
  finished_.push_back({.id = id, .features = {features.begin(), features.end()}, .fresh = fresh});
  if (finished_.size() < kMutantsInRound) return;
  std::vector<Mutant> mutants = std::exchange(finished_, {});
  begun_ = 0;
  std::ranges::sort(mutants, std::greater(), &Mutant::fresh);
  for (const Mutant& other : mutants | std::views::drop(1)) {
    if (other.fresh > 0) add_parent(other.id, other.features);
  }
  const auto all =
      mutants | std::views::transform(&Mutant::features) | std::views::join | std::ranges::to<std::vector>();
  end_round(mutants.front().fresh > 0 ? mutants.front().id : chosen_parent().value_or(0), all);
}

void MutationRounds::skip_parent() {
  if (begun_ == 0) return end_round(0, {});
  // Its mutants that are under way must not be taken for the next parent's.
  begin_mutant();
  finish_mutant(0, {}, 0);
}

}  // namespace stalemate
