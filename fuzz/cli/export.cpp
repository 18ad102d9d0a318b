#include <algorithm>
#include <cstdio>
#include <utility>

#include <fmt/format.h>

#include "corpus/errors.hpp"
#include "corpus/storage/codec.hpp"
#include "corpus/storage/files.hpp"
#include "corpus/tables/delivery.hpp"
#include "fuzz/cli/commands.hpp"
#include "fuzz/cli/inputs.hpp"
#include "fuzz/cli/json_lines.hpp"
#include "fuzz/cli/versions.hpp"
#include "fuzz/triage/bare_run.hpp"
#include "harness/os/parallel.hpp"
#include "reports/reproducer/pytest_file.hpp"
#include "reports/reproducer/reproducer.hpp"
#include "reports/storage/own_files.hpp"
#include "reports/text/escaping.hpp"
#include "reports/text/figures.hpp"

namespace stalemate {
namespace {

// A test on its way to the file.
struct Candidate {
  const NamedCase* named = nullptr;
  std::string script;
  std::string account;                    // What the test checks, or why there is none.
  const VersionColumn* try_on = nullptr;  // Where the script has still to do what the case did.
  bool diverges = false;
};

// Triage has already written and tried the script, and the bug may have been fixed since.
Candidate from_finding(const NamedCase& named) {
  try {
    return {.named = &named,
            .script = read_file(latest_version(named.stored.file.parent_path() / "repro.py")),
            .account = fmt::format("the finding's reproducer{}",
                                   named.finding->reproduces ? "" : ", which triage did not see reproduce")};
  } catch (const InputError& error) {
    return {.named = &named, .account = error.what()};
  }
}

Candidate from_replay(const NamedCase& named, const TargetOptions& options, std::span<const VersionColumn> columns,
                      std::size_t row) {
  auto column =
      std::ranges::find_if(columns, [&](const VersionColumn& each) { return each.results[row].kind.has_value(); });
  if (column == columns.end()) {
    column = std::ranges::find_if(
        columns, [&](const VersionColumn& each) { return each.results[row].outcome != Outcome::skipped; });
  }
  if (column == columns.end()) return {.named = &named, .account = columns.front().results[row].detail};

  const Case subject = as_replayed(named.stored.subject, replay_options(options));
  ReproducerOptions wanted = reproducer_options(subject, column->target);
  wanted.needs_vector_code = uses_inductor(subject.options) && column->info.preloads_sleef;
  Candidate candidate{.named = &named, .try_on = &*column};
  if (const std::optional<Divergence>& divergence = column->results[row].divergence) {
    candidate.script = write_reproducer(subject, *divergence, wanted);
    candidate.account = fmt::format("fails on {} with {}", column->label, name_of(divergence->kind));
    candidate.diverges = true;
  } else {
    candidate.script = write_comparison(subject, wanted);
    candidate.account = fmt::format("passes on {}", column->label);
    if (!std::ranges::all_of(subject.expectations, &std::string::empty, &Expectation::diverges)) {
      candidate.account += "; for a test of its own bug, add a version that has it";
    }
  }
  return candidate;
}

void try_script(Candidate& candidate) {
  if (candidate.try_on == nullptr) return;
  const BareRun run = run_bare(
      candidate.try_on->target.python, candidate.script, [] { return false; }, std::nullopt,
      candidate.try_on->target.models);
  if (candidate.diverges ? run.diverges : run.agrees) return;
  candidate.script.clear();
  candidate.account = fmt::format("the case {} on {}, but in a new interpreter its test does not",
                                  candidate.diverges ? "diverges" : "agrees", candidate.try_on->label);
}

ExportedTest test_of(Candidate candidate) {
  const NamedCase& named = *candidate.named;
  ExportedTest test{.name = named.name, .script = std::move(candidate.script)};
  if (named.finding) test.remarks = {named.finding->signature};
  if (const auto& issue = named.finding ? named.finding->known : named.stored.subject.issue) {
    test.remarks = {issue->title, issue->upstream};
  }
  return test;
}

}  // namespace

ExitCode run(const ExportCommand& command) {
  refuse_to_replace(command.file, command.force);
  const auto [named_cases, unreadable] = gather_named_cases(command.paths);
  const auto keeps_script = [&](const NamedCase& named) {
    const Case& subject = named.stored.subject;
    return named.finding && fingerprint(as_replayed(subject, replay_options(command.target))) == fingerprint(subject);
  };
  std::vector<StoredCase> cases;
  for (const NamedCase& named : named_cases) {
    if (!keeps_script(named)) cases.push_back(named.stored);
  }
  std::vector<VersionColumn> columns;
  if (!cases.empty()) {
    columns = replay_on_each(command.target, cases);
    fmt::println(stderr, "Trying each test in a new interpreter");
  }

  std::vector<Candidate> candidates;
  for (std::size_t row = 0; const NamedCase& named : named_cases) {
    candidates.push_back(keeps_script(named) ? from_finding(named)
                                             : from_replay(named, command.target, columns, row++));
  }
  for_each_index(candidates.size(), command.target.jobs, [&](std::size_t index) { try_script(candidates[index]); });

  std::vector<ExportedTest> tests;
  for (Candidate& candidate : candidates) {
    const std::string source = candidate.named->stored.file.string();
    if (candidate.script.empty()) {
      complain(fmt::format("{} is left out: {}", source, candidate.account));
    } else {
      fmt::println("{}: {}", one_line(source), candidate.account);
      tests.push_back(test_of(std::move(candidate)));
    }
  }
  if (tests.empty()) throw InputError(fmt::format("there is no test to write to {}", command.file.string()));
  write_file(command.file, write_pytest_file(tests));

  const ExportLine line{
      .file = command.file, .tests = tests.size(), .left_out = unreadable + candidates.size() - tests.size()};
  fmt::println("Wrote {} to {}", counted(std::ssize(tests), "test"), line.file);
  if (command.target.json) print_json(line);
  return line.left_out == 0 ? ExitCode::done : ExitCode::bad_input;
}

}  // namespace stalemate
