// Puts a user's model through its histories, in each dtype and on each path, and triages what diverges.
#pragma once

#include <atomic>
#include <cstdint>
#include <filesystem>
#include <limits>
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
  std::vector<std::string> histories;  // Unless empty, only those run whose title holds one of these.
  bool runs_all = false;               // There is no budget of CPU time.
  bool resumes = false;                // What agreed in the last run in this folder is not run again.
  std::filesystem::path graphs;        // Unless empty, the folder for seeds that are recorded from the model.
  std::int64_t memory = std::numeric_limits<std::int64_t>::max();  // The machine's, in bytes.
};

struct CheckResult {
  CheckLine line;
  Summary summary;
  std::vector<FindingReport> reports;
  std::vector<ModuleError> module_errors;
  std::string stuck;  // Names a history that had run for far longer than the others when the time was up, if one had.
};

// Ends early once `stop` is set, and leaves the pool cancelled then. Throws InputError, with the user's own error, if
// the model runs in none of the dtypes.
CheckResult check(Pool& pool, const CheckOptions& options, const std::atomic<bool>& stop);

}  // namespace stalemate
