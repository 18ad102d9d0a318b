// Runs one history of a user's model, and keeps of it only what the table and triage need.
#pragma once

#include <vector>

#include "fuzz/check/histories.hpp"
#include "fuzz/triage/triage.hpp"
#include "reports/text/check_report.hpp"

namespace stalemate {

// A diverging step, with a row for each value that differs there and at no step before.
struct Charge {
  Suspect suspect;
  std::vector<CheckRow> rows;
};

struct Hearing {
  Judgement judgement;  // Empty if eager rejects all that the history was for.
  std::vector<Charge> charges;
  CheckRow row;  // For a history without charges.
};

// The calls that eager rejects are left out. Throws Abandoned if the pool is cancelled.
Hearing hear(Pool& pool, const History& history, Executor executor);

}  // namespace stalemate
