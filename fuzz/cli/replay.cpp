#include "fuzz/replay.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "corpus/delivery.hpp"
#include "corpus/errors.hpp"
#include "corpus/files.hpp"
#include "fuzz/cli/commands.hpp"
#include "fuzz/cli/inputs.hpp"
#include "fuzz/cli/json_lines.hpp"
#include "harness/backends.hpp"
#include "reports/junit.hpp"

namespace stalemate {
namespace {

struct Presentation {
  std::string_view label;
  JUnitCase::Result junit;
};

Presentation presentation_of(Outcome outcome) {
  switch (outcome) {
    case Outcome::as_expected:
      return {.label = "as expected", .junit = JUnitCase::passed};
    case Outcome::regressed:
      return {.label = "REGRESSED", .junit = JUnitCase::failed};
    case Outcome::minor:
      return {.label = "minor", .junit = JUnitCase::passed};
    case Outcome::now_fixed:
      return {.label = "now fixed", .junit = JUnitCase::passed};
    case Outcome::skipped:
      break;
  }
  return {.label = "skipped", .junit = JUnitCase::skipped};
}

void count_result(Replayed result, ReplayLine& totals) {
  ++totals.cases;
  totals.calls_compared += result.calls_compared;
  if (result.kind) ++totals.diverged;
  if (result.outcome == Outcome::regressed) ++totals.unexpected;
  if (result.outcome == Outcome::now_fixed) ++totals.now_fixed;
  if (result.outcome == Outcome::skipped) ++totals.skipped;
  totals.results.push_back(std::move(result));
}

ReplayLine replay_on_target(const std::vector<StoredCase>& cases, const TargetOptions& target) {
  PoolOptions options = pool_options(resolve_target(target), target.jobs);
  options.warm_inductor = std::ranges::any_of(cases, [&](const StoredCase& stored) {
    return uses_inductor(overridden(stored.subject.options, target.path, target.backend));
  });
  Pool pool(options);
  if (target.path) require_path(pool.info(), *target.path);

  ReplayLine totals{.torch_version = pool.info().torch_version};
  replay(pool, cases, {.backend = target.backend, .path = target.path, .executor = target.executor()},
         [&](Replayed result) {
           fmt::println("{:<12} {}: {}", presentation_of(result.outcome).label, result.file, result.detail);
           count_result(std::move(result), totals);
         });
  return totals;
}

void print_totals(const ReplayLine& totals) {
  std::vector<std::string> counts;
  for (const Outcome outcome :
       {Outcome::as_expected, Outcome::regressed, Outcome::minor, Outcome::now_fixed, Outcome::skipped}) {
    const auto count = std::ranges::count(totals.results, outcome, &Replayed::outcome);
    if (count > 0) counts.push_back(fmt::format("{} {}", count, presentation_of(outcome).label));
  }
  if (totals.unreadable > 0) counts.push_back(fmt::format("{} unreadable", totals.unreadable));
  fmt::println("PyTorch {}: {}", totals.torch_version, fmt::join(counts, ", "));
}

std::vector<JUnitCase> junit_cases(const std::vector<Replayed>& results, const std::vector<Unreadable>& problems) {
  std::vector<JUnitCase> cases;
  cases.reserve(results.size() + problems.size());
  for (const Replayed& result : results) {
    const auto [label, junit] = presentation_of(result.outcome);
    cases.push_back({.name = result.file,
                     .result = junit,
                     .message = fmt::format("{}: {}", label, result.detail),
                     .seconds = result.cpu_s});
  }
  for (const Unreadable& problem : problems) {
    cases.push_back({.name = problem.file, .result = JUnitCase::error, .message = problem.message});
  }
  return cases;
}

}  // namespace

ExitCode run(const ReplayCommand& command) {
  const auto [cases, problems] = collect_cases(command.paths);
  if (cases.empty() && problems.empty()) {
    throw InputError(
        fmt::format("there is no case in {}", command.paths.size() == 1 ? command.paths[0].string() : "these folders"));
  }
  for (const Unreadable& problem : problems) complain(problem.message);

  ReplayLine totals = cases.empty() ? ReplayLine() : replay_on_target(cases, command.target);
  totals.unreadable = std::ssize(problems);
  if (!cases.empty()) print_totals(totals);
  if (command.target.json) print_json(totals);
  if (!command.junit.empty()) write_file(command.junit, write_junit("replay", junit_cases(totals.results, problems)));

  if (!problems.empty()) return ExitCode::bad_input;
  if (totals.calls_compared == 0) throw InputError("no call was compared, so this run proves nothing");
  return totals.unexpected > 0 ? ExitCode::diverged : ExitCode::done;
}

}  // namespace stalemate
