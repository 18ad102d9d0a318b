// Finds what a bug needs, by taking one thing after another out of a case that shows it.
#pragma once

#include <vector>

#include "corpus/ir/cause.hpp"
#include "fuzz/run/experiments.hpp"
#include "reports/finding.hpp"

namespace stalemate {

// For a small case whose layer has been blamed in `finding`. The needs are in ascending order.
std::vector<Need> find_needs(ExperimentRunner& runner, const FailingCase& failing, const Finding& finding);

// What a run without this need says of the divergence.
TrialOutcome outcome_without(const Need& need, const RunResult& result, const Divergence& wanted);

}  // namespace stalemate
