// Runs one history of a user's model, and keeps of it only what the table and triage need.
#pragma once

#include <vector>

#include "fuzz/check/histories.hpp"
#include "fuzz/reduce/symptom.hpp"
#include "harness/pool/pool.hpp"
#include "reports/text/check_report.hpp"

namespace stalemate {

// A diverging step, with a row for each value that differs there and at no step before.
struct DivergingStep {
  FailingCase failing;
  std::vector<CheckRow> rows;
};

struct HistoryResult {
  Judgement judgement;  // Empty if eager rejects all that the history was for.
  std::vector<DivergingStep> diverging;
  CheckRow row;  // For a history in which no step diverges.
};

// The calls that eager rejects are left out. Throws Abandoned if the pool is cancelled.
HistoryResult run_history(Pool& pool, const History& history, Executor executor);

}  // namespace stalemate
