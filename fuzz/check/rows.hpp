// Words the rows of what `check --json` prints, from which its verdict is drawn.
#pragma once

#include <optional>
#include <vector>

#include "fuzz/check/histories.hpp"
#include "fuzz/run/case_run.hpp"
#include "reports/text/check_report.hpp"

namespace stalemate {

// A row with its path, dtype and history. The next two fill in the rest of such a row.
CheckRow heading_of(const History& history);

// What the table shows of a history if nothing in it diverged. The judgement must not be empty.
CheckRow row_for_history(const CaseResult& case_result, CheckRow row);

std::optional<LargestError> largest_error_of(const Judgement& judgement);

// Each value, or whole step, that got no verdict, once for each reason.
std::vector<NotCompared> values_not_compared(const Judgement& judgement, const CheckRow& heading);

// Its verdict is the bare kind, until one of the marks below adds what triage made of it.
CheckRow row_for_divergence(const Divergence& divergence, CheckRow row);

void mark_explained(CheckRow& row, const Finding& finding);
void mark_unconfirmed(CheckRow& row);

}  // namespace stalemate
