#include <cstdio>

#include <fmt/format.h>

#include "corpus/errors.hpp"
#include "corpus/tables/delivery.hpp"
#include "fuzz/cli/commands.hpp"
#include "fuzz/cli/inputs.hpp"
#include "fuzz/cli/json_lines.hpp"
#include "fuzz/triage/triage.hpp"
#include "harness/pool/availability.hpp"
#include "reports/storage/finding_store.hpp"

namespace stalemate {

ExitCode run(const ReduceCommand& command) {
  Case subject = load_one_case(command.subject);
  subject.options = overridden(subject.options, command.target.path, command.target.backend);
  TriageOptions options{.campaign = command.folder,
                        .known_issues = load_known_issues(command.known),
                        .executor = command.target.executor(),
                        .jobs = command.target.jobs};
  options.target = resolve_target(command.target);
  options.target.backend = subject.options.backend;

  Pool pool(pool_options(options.target, options.jobs, uses_inductor(subject.options)));
  require_path(pool.info(), subject.options.path);
  if (const auto obstacle = why_cannot_run(pool.info(), subject)) {
    throw InputError(fmt::format("cannot reduce {}: {}", command.subject.string(), *obstacle));
  }
  fmt::println(stderr, "Reducing {} on PyTorch {}", command.subject.string(), pool.info().torch_version);
  const auto report = investigate(pool, options, subject);
  pool.check_alive();
  if (!report) {
    throw InputError(fmt::format("{} does not diverge on PyTorch {} with {}, so there is nothing to reduce",
                                 command.subject.string(), pool.info().torch_version, route_of(subject.options)));
  }

  const ReduceLine line{.folder = save_finding(command.folder, *report), .signature = report->finding.signature};
  fmt::println("{}\n  {}", line.signature, line.folder);
  if (command.target.json) print_json(line);
  return ExitCode::done;
}

}  // namespace stalemate
