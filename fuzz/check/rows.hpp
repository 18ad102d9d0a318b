// Words the rows of the table that `check` prints.
#pragma once

#include <vector>

#include "fuzz/check/histories.hpp"
#include "fuzz/run/case_run.hpp"
#include "reports/text/check_report.hpp"

namespace stalemate {

// A row with its path, dtype and history. The next two fill in the rest of such a row.
CheckRow heading_of(const History& history);

// What the table shows of a history if nothing in it diverged. The judgement must not be empty.
CheckRow row_for_history(const CaseResult& case_result, CheckRow row);

// Each value, or whole step, that got no verdict, once for each reason.
std::vector<NotCompared> values_not_compared(const Judgement& judgement, const CheckRow& heading);

// Its verdict is the bare kind, until one of the marks below adds what triage made of it.
CheckRow row_for_divergence(const Divergence& divergence, CheckRow row);

// `severity` is that of the row's own step, which may differ from the finding's.
void mark_explained(CheckRow& row, const Finding& finding, Severity severity);
void mark_unconfirmed(CheckRow& row);

}  // namespace stalemate
