#include <algorithm>
#include <atomic>
#include <cstdio>
#include <future>
#include <utility>

#include <fmt/format.h>

#include "corpus/errors.hpp"
#include "corpus/storage/codec.hpp"
#include "corpus/storage/files.hpp"
#include "corpus/tables/delivery.hpp"
#include "fuzz/cli/commands.hpp"
#include "fuzz/cli/inputs.hpp"
#include "fuzz/cli/json_lines.hpp"
#include "fuzz/cli/witnesses.hpp"
#include "fuzz/triage/bare_run.hpp"
#include "reports/reproducer/pytest_file.hpp"
#include "reports/reproducer/reproducer.hpp"
#include "reports/storage/own_files.hpp"
#include "reports/text/escaping.hpp"
#include "reports/text/figures.hpp"

namespace stalemate {
namespace {

// A test on its way to the file.
struct Candidate {
  const Witness* witness = nullptr;
  std::string script;
  std::string account;                    // What the test checks, or why there is none.
  const VersionColumn* try_on = nullptr;  // Where the script has still to do what the case did.
  bool diverges = false;
};

// Triage has already written and tried the script, and the bug may have been fixed since.
Candidate from_finding(const Witness& witness) {
  try {
    return {.witness = &witness,
            .script = read_file(latest_version(witness.stored.file.parent_path() / "repro.py")),
            .account = fmt::format("the finding's reproducer{}",
                                   witness.finding->reproduces ? "" : ", which triage did not see reproduce")};
  } catch (const InputError& error) {
    return {.witness = &witness, .account = error.what()};
  }
}

Candidate from_replay(const Witness& witness, const TargetOptions& options, std::span<const VersionColumn> columns,
                      std::size_t row) {
  auto column =
      std::ranges::find_if(columns, [&](const VersionColumn& each) { return each.results[row].kind.has_value(); });
  if (column == columns.end()) {
    column = std::ranges::find_if(
        columns, [&](const VersionColumn& each) { return each.results[row].outcome != Outcome::skipped; });
  }
  if (column == columns.end()) return {.witness = &witness, .account = columns.front().results[row].detail};

  const Case subject = as_replayed(witness.stored.subject, replay_options(options));
  ReproducerOptions wanted = reproducer_options(subject, column->target);
  wanted.needs_vector_code = uses_inductor(subject.options) && column->info.preloads_sleef;
  Candidate candidate{.witness = &witness, .try_on = &*column};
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

void try_scripts(std::vector<Candidate>& candidates, int jobs) {
  std::atomic<std::size_t> next = 0;
  const auto work = [&] {
    for (std::size_t index = next++; index < candidates.size(); index = next++) try_script(candidates[index]);
  };
  std::vector<std::future<void>> workers;
  for (int job = 0; job < jobs; ++job) workers.push_back(std::async(std::launch::async, work));
  for (std::future<void>& worker : workers) worker.get();
}

ExportedTest test_of(Candidate candidate) {
  const Witness& witness = *candidate.witness;
  ExportedTest test{.name = witness.name, .script = std::move(candidate.script)};
  if (witness.finding) test.remarks = {witness.finding->signature};
  if (const auto& issue = witness.finding ? witness.finding->known : witness.stored.subject.issue) {
    test.remarks = {issue->title, issue->upstream};
  }
  return test;
}

}  // namespace

ExitCode run(const ExportCommand& command) {
  refuse_to_replace(command.file, command.force);
  const auto [witnesses, unreadable] = gather_witnesses(command.paths);
  const auto keeps_script = [&](const Witness& witness) {
    const Case& subject = witness.stored.subject;
    return witness.finding && fingerprint(as_replayed(subject, replay_options(command.target))) == fingerprint(subject);
  };
  std::vector<StoredCase> cases;
  for (const Witness& witness : witnesses) {
    if (!keeps_script(witness)) cases.push_back(witness.stored);
  }
  std::vector<VersionColumn> columns;
  if (!cases.empty()) {
    columns = replay_on_each(command.versions, command.target, cases);
    fmt::println(stderr, "Trying each test in a new interpreter");
  }

  std::vector<Candidate> candidates;
  for (std::size_t row = 0; const Witness& witness : witnesses) {
    candidates.push_back(keeps_script(witness) ? from_finding(witness)
                                               : from_replay(witness, command.target, columns, row++));
  }
  try_scripts(candidates, command.target.jobs);

  std::vector<ExportedTest> tests;
  for (Candidate& candidate : candidates) {
    const std::string source = candidate.witness->stored.file.string();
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
