// Runs one history of a user's model, and keeps of it only what the verdict and triage need.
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

  [[nodiscard]] bool is_minor() const { return severity_of(failing.divergence.kind) == Severity::minor; }
};

struct Compilation {
  std::int64_t graphs = 0;  // All but the last are of the first call.
  std::int64_t graph_breaks = 0;
  std::vector<std::string> reasons;  // Why Dynamo left code to eager.
  std::int64_t recompiles = 0;
};

struct HistoryResult {
  Judgement judgement;  // Empty if eager rejects all that the history was for.
  std::vector<DivergingStep> diverging;
  CheckRow row;  // For a history in which no step diverges, or only in minor ways.
  Compilation compilation;
};

// The calls that eager rejects are left out. Throws Abandoned if the pool is cancelled.
HistoryResult run_history(Pool& pool, const History& history, Executor executor);

}  // namespace stalemate
