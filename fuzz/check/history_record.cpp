#include "fuzz/check/history_record.hpp"

#include <algorithm>

#include <fmt/format.h>
#include <magic_enum/magic_enum.hpp>

#include "corpus/storage/codec.hpp"
#include "corpus/tables/delivery.hpp"
#include "fuzz/check/rows.hpp"
#include "harness/os/folders.hpp"
#include "reports/storage/json_text.hpp"

namespace stalemate {
namespace {

constexpr std::string_view kRecordsFile = ".stalemate-histories.json";

struct RecordsDocument {
  std::string identity;
  HistoryRecords histories;
};

}  // namespace

HistoryRecord record_of(const History& history, const HistoryResult& outcome) {
  if (outcome.judgement.empty()) return {};
  HistoryRecord record{.not_compared = values_not_compared(outcome.judgement, heading_of(history)),
                       .diverges = !std::ranges::all_of(outcome.diverging, &DivergingStep::is_minor),
                       .compilation = outcome.compilation,
                       .largest_error = largest_error_of(outcome.judgement)};
  if (!record.diverges) record.rows = {outcome.row};
  for (const DivergingStep& diverged : outcome.diverging) record.rows.append_range(diverged.rows);
  for (const StepVerdict& step : outcome.judgement) {
    if (was_compared(step)) {
      ++record.calls_compared;
    } else {
      ++record.abstentions[std::string(magic_enum::enum_name(std::get<Abstain>(step.verdict).reason))];
    }
  }
  return record;
}

void add_record(const History& history, const HistoryRecord& record, CheckLine& line, Summary& summary) {
  if (record.rows.empty()) {
    const CheckRow heading = heading_of(history);
    line.rejected.push_back({.path = heading.path, .dtype = heading.dtype, .history = heading.history});
    return;
  }
  if (line.histories++ == 0) {
    line.graphs = record.compilation.graphs;
    line.graph_breaks = record.compilation.graph_breaks;
    line.graph_break_reasons = record.compilation.reasons;
  }
  line.recompiles += record.compilation.recompiles;
  line.rows.append_range(record.rows);
  line.not_compared.append_range(record.not_compared);
  line.calls_compared += record.calls_compared;
  if (!record.diverges && record.largest_error &&
      (!line.largest_error || record.largest_error->share() > line.largest_error->share()))
    line.largest_error = record.largest_error;

  summary.valid_cases = summary.cases = line.histories;
  summary.calls_compared = line.calls_compared;
  summary.divergences += static_cast<int>(record.diverges);
  ++summary.cases_by_backend[route_of(history.subject.options)];
  for (const auto& [reason, count] : record.abstentions) summary.abstentions[reason] += count;
}

std::string key_of(const History& history) { return fmt::format("{:016x}", fingerprint(history.subject)); }

void save_records(const std::filesystem::path& folder, const std::string& identity, const HistoryRecords& records) {
  write_file(folder / kRecordsFile, json_on_one_line(to_json(RecordsDocument{identity, records})));
}

HistoryRecords load_records(const std::filesystem::path& folder, const std::string& identity) {
  if (!is_there(folder / kRecordsFile)) return {};
  const auto parse = [](const std::string& text) { return from_json<RecordsDocument>(Json::parse(text)); };
  RecordsDocument document = parse_json_file(folder / kRecordsFile, parse);
  return document.identity == identity ? std::move(document.histories) : HistoryRecords{};
}

}  // namespace stalemate
