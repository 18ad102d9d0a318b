// What the verdict needs of a history that has run, and the file from which a later run resumes.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "fuzz/check/history_run.hpp"

namespace stalemate {

struct HistoryRecord {
  std::vector<CheckRow> rows;  // Empty if eager rejects all that the history was for.
  std::vector<NotCompared> not_compared;
  std::int64_t calls_compared = 0;
  Tally abstentions;
  bool diverges = false;  // In more than a minor way.
  Compilation compilation;
  std::optional<LargestError> largest_error;
};

HistoryRecord record_of(const History& history, const HistoryResult& outcome);

void add_record(const History& history, const HistoryRecord& record, CheckLine& line, Summary& summary);

// By the fingerprint of each history's case. Only those that did not diverge are kept.
using HistoryRecords = std::map<std::string, HistoryRecord>;
std::string key_of(const History& history);

// `identity` stands for the model with all that it imports, the --import files and the build of PyTorch.
void save_records(const std::filesystem::path& folder, const std::string& identity, const HistoryRecords& records);

// Empty if the folder has none, or has those of another identity. Throws InputError if its file is broken.
HistoryRecords load_records(const std::filesystem::path& folder, const std::string& identity);

}  // namespace stalemate
