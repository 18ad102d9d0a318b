#include "fuzz/versions/replay.hpp"

#include <map>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "corpus/errors.hpp"
#include "fuzz/cli/commands.hpp"
#include "fuzz/cli/inputs.hpp"
#include "fuzz/cli/json_lines.hpp"
#include "fuzz/cli/versions.hpp"
#include "reports/storage/own_files.hpp"
#include "reports/text/junit.hpp"
#include "reports/text/scrubber.hpp"

namespace stalemate {
namespace {

ReplayLine totals_of(std::span<const VersionColumn> columns) {
  ReplayLine totals{.upgrades = upgrades_along(columns)};
  for (const VersionColumn& column : columns) {
    totals.cases = std::ssize(column.results);
    totals.torch_versions.push_back(column.label);
    for (const Replayed& result : column.results) {
      totals.calls_compared += result.calls_compared;
      if (result.kind) ++totals.diverged;
      if (result.outcome == Outcome::regressed) ++totals.unexpected;
      if (result.outcome == Outcome::now_fixed) ++totals.now_fixed;
      if (result.outcome == Outcome::skipped) ++totals.skipped;
      totals.results.push_back(result);
      totals.results.back().torch_version = column.label;
    }
  }
  return totals;
}

void print_totals(const VersionColumn& column, std::size_t unreadable) {
  std::vector<std::string> counts;
  std::map<std::pair<Outcome, std::string_view>, int> tally;
  for (const Replayed& result : column.results) ++tally[{result.outcome, label_of(result)}];
  for (const auto& [key, count] : tally) counts.push_back(fmt::format("{} {}", count, key.second));
  if (unreadable > 0) counts.push_back(fmt::format("{} unreadable", unreadable));
  fmt::println("PyTorch {}: {}", column.label, fmt::join(counts, ", "));
}

JUnitCase::Result junit_result(Outcome outcome) {
  if (outcome == Outcome::regressed) return JUnitCase::failed;
  return outcome == Outcome::skipped ? JUnitCase::skipped : JUnitCase::passed;
}

std::vector<JUnitCase> junit_cases(const ReplayLine& totals, const std::vector<Unreadable>& problems) {
  const Scrubber scrubber;
  std::vector<JUnitCase> cases;
  for (const Replayed& result : totals.results) {
    cases.push_back(
        {.name = totals.upgrades.empty() ? result.file : fmt::format("{} [{}]", result.file, result.torch_version),
         .result = junit_result(result.outcome),
         .message = fmt::format("{}: {}", label_of(result), scrubber.text(result.detail)),
         .seconds = result.cpu_s});
  }
  for (const Unreadable& problem : problems) {
    cases.push_back({.name = problem.file, .result = JUnitCase::error, .message = scrubber.text(problem.message)});
  }
  return cases;
}

std::vector<VersionColumn> replay_and_print(const ReplayCommand& command, std::span<const StoredCase> cases) {
  if (cases.empty()) return {};
  if (command.target.versions.size() <= 1)
    return replay_on_each(command.target, cases, [](const Replayed& result) { fmt::println("{}", line_of(result)); });
  std::vector<VersionColumn> columns = replay_on_each(command.target, cases);
  fmt::println("{}", write_matrix(columns));
  return columns;
}

}  // namespace

ExitCode run(const ReplayCommand& command) {
  require_replaceable(command.junit, "--junit");
  const auto [cases, problems] = gather_cases(command.paths);
  const std::vector<VersionColumn> columns = replay_and_print(command, cases);
  for (const VersionColumn& column : columns) print_totals(column, problems.size());

  ReplayLine totals = totals_of(columns);
  totals.unreadable = std::ssize(problems);
  if (command.target.json) print_json(totals);
  if (!command.junit.empty())
    write_named(command.junit, write_junit("replay", junit_cases(totals, problems)), "--junit");

  if (!problems.empty()) return ExitCode::bad_input;
  if (totals.calls_compared == 0) throw InputError("no call was compared, so this run proves nothing");
  return totals.unexpected > 0 ? ExitCode::diverged : ExitCode::done;
}

}  // namespace stalemate
