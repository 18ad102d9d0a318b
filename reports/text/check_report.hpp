// What `check` says of a model. The field names are the keys of --json, so they must not change.
#pragma once

#include <cstdint>
#include <filesystem>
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
};

// The table, the notes, what was not reached, and the findings.
std::string check_summary(const std::filesystem::path& folder, const CheckLine& line, const Summary& summary,
                          const std::vector<FindingReport>& reports);

}  // namespace stalemate
