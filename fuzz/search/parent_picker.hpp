// libFuzzer as the scheduler of the corpus: it weighs each kept case by the rarity of its features, and says which to
// mutate next.
//
// libFuzzer expects to run one input at a time and never to return, so it lives on a thread of its own, and its inputs
// are only the ids of cases. Its mutator publishes the parent that it was given, and waits for the id of the next
// finished case. Its callback then sets the counters of that case. It never waits on PyTorch. A parent is credited with
// whichever case finished next, which is close enough.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "fuzz/search/features.hpp"

namespace stalemate {

using CaseId = std::uint64_t;

// Once in a process, and before other threads write to standard error.
void start_parent_picker(std::uint64_t seed);

// Reports a finished case, which libFuzzer keeps if a feature is new. Returns the next parent, if it has kept any.
std::optional<CaseId> pick_parent(CaseId finished, std::span<const Feature> features);

}  // namespace stalemate
