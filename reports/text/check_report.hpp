// What `check` says of a model. The field names are the keys of --json, so they must not change.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "reports/finding.hpp"
#include "reports/summary.hpp"

namespace stalemate {

// A history that agreed or gave no verdict, or one value that diverged in it.
struct CheckRow {
  std::string path;   // The delivery path.
  std::string dtype;  // What the model was cast to, or empty.
  std::string history;
  std::string result;  // `result["logits"]`
  std::string eager;
  std::string compiled;
  // "agrees", "within rounding", "partly compared", "no verdict", "skipped", or such as "DIVERGES: stale dtype".
  std::string verdict;
  std::string detail;
  std::string finding;  // The signature of the one that explains it, or empty.
};

struct Unreached {
  std::string path;
  std::string dtype;
  std::string history;
};

struct NotCompared {
  std::string path;
  std::string dtype;
  std::string history;
  std::string value;   // `result["cache"]`, or empty for a whole step.
  std::string reason;  // As docs/oracles.md names it.
};

// Of the values beyond their tolerance, the one that came nearest to what rounding allows.
struct LargestError {
  std::string value;
  double error = 0;
  double allowance = 0;

  [[nodiscard]] double share() const { return allowance > 0 ? error / allowance : 0; }
};

struct FindingRow {
  std::string signature;
  Severity severity = Severity::silent;
  std::string module;
  std::vector<std::string> other_modules;
  std::string line;
  std::vector<std::string> ops;
  std::string culprit;
  std::string workaround;
  std::string search_note;
  std::string known;  // The title of the known issue, or empty.
  std::string folder;
};

struct CheckLine {
  std::string model;  // FILE.py:NAME
  std::string torch_version;
  std::int64_t histories = 0;
  std::int64_t calls_compared = 0;
  std::int64_t findings = 0;
  std::int64_t unexpected = 0;  // The findings that are loud, or are silent and not intended by PyTorch.
  std::vector<CheckRow> rows;
  std::vector<Unreached> not_reached;
  std::vector<NotCompared> not_compared;
  std::vector<std::string> notes;
  std::string problem;              // Why a run without such a finding is no pass, or empty.
  std::vector<Unreached> rejected;  // Eager refuses all that they are for.
  std::int64_t graphs = 0;          // These three are of the first call of the first history.
  std::int64_t graph_breaks = 0;
  std::vector<std::string> graph_break_reasons;
  std::int64_t recompiles = 0;  // The calls of all histories that failed a guard.
  std::optional<LargestError> largest_error;
  std::vector<FindingRow> found;
};

FindingRow row_of_finding(const std::filesystem::path& folder, const Finding& finding);

// The verdict in one line, then the findings, and then what was compiled, compared and left out.
std::string check_summary(const CheckLine& line, double elapsed_s, const std::filesystem::path& page);

// A finding's place in the model, its workaround and its folder, each on an indented line.
std::string finding_details(const FindingRow& row);

}  // namespace stalemate
