// Findings and summaries for the tests of reports to write about.
#pragma once

#include <string>

#include "reports/finding.hpp"
#include "reports/summary.hpp"

namespace stalemate {

FindingReport stale_dtype_report();  // A known issue, which needs a knob to change between two calls.
FindingReport wrong_value_report();  // A new and flaky one, with elements that differ.

// An exception with `text` in every field that can hold any. It is not a case that could be loaded again.
FindingReport report_full_of(const std::string& text);

Summary sample_summary();

}  // namespace stalemate
