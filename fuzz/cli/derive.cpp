#include "fuzz/cli/derive.hpp"

#include <algorithm>
#include <ranges>

#include <fmt/format.h>

#include "corpus/errors.hpp"
#include "corpus/storage/codec.hpp"
#include "corpus/storage/expectations.hpp"
#include "corpus/storage/files.hpp"
#include "corpus/tables/delivery.hpp"
#include "fuzz/cli/commands.hpp"
#include "fuzz/cli/inputs.hpp"
#include "fuzz/cli/json_lines.hpp"
#include "fuzz/triage/cause.hpp"
#include "fuzz/versions/seen.hpp"
#include "harness/os/parallel.hpp"
#include "reports/text/escaping.hpp"

namespace stalemate {
namespace {

// Cases at once for each core, since most of the time goes in waiting for the C++ compiler.
constexpr int kCasesPerCore = 3;

// The expectation that the replay has met by diverging, or null.
Expectation* expectation_met(Case& subject, const Replayed& result) {
  const Expectation* expected = expectation_for(subject, result.torch_version);
  if (expected == nullptr || !result.kind || name_of(*result.kind) != expected->diverges) return nullptr;
  return &subject.expectations.at(static_cast<std::size_t>(expected - subject.expectations.data()));
}

void derive_one(ExperimentRunner& runner, Case& subject, const Replayed& first) {
  const std::vector<SeenDivergence> second = seen_in(runner.run_afresh(subject).judgement);
  std::vector<SeenDivergence>& seen = expectation_met(subject, first)->seen;
  for (const SeenDivergence& each : common_to(seen_in(runner.run(Experiment{.subject = subject}).judgement), second)) {
    if (!std::ranges::contains(seen, each)) seen.push_back(each);
  }
  if (!subject.issue || !first.divergence) return;
  std::vector<Cause>& causes = subject.issue->causes;
  // A bug may lie in a lower layer on another version, and its cause there matches nothing here.
  const auto covers = [&](const Cause& cause) {
    return could_show_as(cause, *first.divergence) && cause.route == route_of_cause(subject.options);
  };
  if (std::ranges::any_of(causes, covers)) return;
  const std::optional<Cause> cause = derive_cause(runner, subject);
  if (cause && !std::ranges::contains(causes, *cause)) causes.push_back(*cause);
}

void derive_on(const VersionColumn& column, std::span<StoredCase> cases, const TargetOptions& options) {
  std::vector<std::size_t> rows;
  for (std::size_t row = 0; row < cases.size(); ++row) {
    if (expectation_met(cases[row].subject, column.results[row]) != nullptr) rows.push_back(row);
  }
  if (rows.empty()) return;
  const bool needs_inductor =
      std::ranges::any_of(rows, [&](std::size_t row) { return uses_inductor(cases[row].subject.options); });
  Pool pool(pool_options(column.target, options.jobs, needs_inductor));
  const std::atomic<bool> stop = false;
  std::atomic<double> cpu_s = 0;
  try {
    for_each_index(rows.size(), kCasesPerCore * options.jobs, [&](std::size_t index) {
      ExperimentRunner runner(pool, options.executor(), stop, cpu_s);
      derive_one(runner, cases[rows[index]].subject, column.results[rows[index]]);
    });
  } catch (const Abandoned&) {
    pool.check_alive();
  }
}

}  // namespace

void derive(std::span<StoredCase> cases, std::span<const VersionColumn> columns, const TargetOptions& options) {
  for (const VersionColumn& column : columns) {
    for (auto&& [stored, result] : std::views::zip(cases, column.results)) {
      Expectation* met = expectation_met(stored.subject, result);
      if (met == nullptr) continue;
      met->seen.clear();
      if (stored.subject.issue) stored.subject.issue->causes.clear();
    }
  }
  for (const VersionColumn& column : columns) derive_on(column, cases, options);
}

ExitCode run(const DeriveCommand& command) {
  if (command.target.backend || command.target.path)
    throw InputError("derive runs each case as it is stored, so it takes no --backend and no --path");
  Collection collection = gather_cases(command.paths);
  const std::vector<StoredCase> before = collection.cases;
  // A case is held to its kind alone, since what it was seen to do is about to be recorded afresh.
  std::vector<StoredCase> unrecorded = before;
  for (StoredCase& stored : unrecorded) {
    for (Expectation& expectation : stored.subject.expectations) expectation.seen.clear();
  }
  const std::vector<VersionColumn> columns = replay_on_each(command.target, unrecorded);
  derive(collection.cases, columns, command.target);

  PromoteLine line{.left_out = collection.problems.size()};
  for (const auto& [old, stored] : std::views::zip(before, collection.cases)) {
    const std::optional<KnownIssue>& issue = stored.subject.issue;
    if (fingerprint(old.subject) != fingerprint(stored.subject)) write_file(stored.file, print_case(stored.subject));
    if (issue && issue->causes.empty()) {
      complain(
          fmt::format("{} diverges as expected on none of these versions, so it has no needs", stored.file.string()));
      ++line.left_out;
      continue;
    }
    line.promoted.push_back({.file = stored.file, .expectations = stored.subject.expectations});
    for (const Cause& cause : issue ? issue->causes : std::vector<Cause>{})
      fmt::println("{}",
                   one_line(fmt::format("{}: {}", stored.file.string(), signature_of(cause, /*is_known_issue=*/true))));
  }
  if (command.target.json) print_json(line);
  return line.left_out == 0 ? ExitCode::done : ExitCode::bad_input;
}

}  // namespace stalemate
