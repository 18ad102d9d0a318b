// Puts a user's model through its histories, in each dtype and on each path, and triages what diverges.
#pragma once

#include <atomic>
#include <optional>
#include <string>
#include <vector>

#include "fuzz/triage/pipeline.hpp"
#include "reports/text/check_report.hpp"

namespace stalemate {

struct CheckOptions {
  UserModel model;
  std::vector<std::optional<DType>> dtypes;  // Empty entry: as the file has it.
  std::vector<CompileOptions> deliveries;
  std::optional<double> seconds;  // For triage too. Without it, each dtype on each path has a budget of CPU time.
  TriageOptions triage;
};

struct CheckResult {
  CheckLine line;
  Summary summary;
  std::vector<FindingReport> reports;
  std::string stuck;  // Names a history that had run for far longer than the others when the time was up, if one had.
};

// Ends early once `stop` is set, and leaves the pool cancelled then. Throws InputError, with the user's own error, if
// the model runs in none of the dtypes.
CheckResult check(Pool& pool, const CheckOptions& options, const std::atomic<bool>& stop);

}  // namespace stalemate
