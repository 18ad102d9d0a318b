#include <algorithm>
#include <cstdio>
#include <utility>

#include <fmt/format.h>

#include "corpus/errors.hpp"
#include "corpus/tables/delivery.hpp"
#include "fuzz/cli/commands.hpp"
#include "fuzz/cli/inputs.hpp"
#include "fuzz/cli/json_lines.hpp"
#include "fuzz/triage/pipeline.hpp"
#include "harness/pool/availability.hpp"
#include "reports/storage/finding_store.hpp"
#include "reports/text/escaping.hpp"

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
  Pipeline pipeline(pool, options);
  pipeline.run_and_explain(subject);
  pool.check_alive();
  std::vector<FindingReport> reports = pipeline.reports();
  if (reports.empty()) {
    throw InputError(fmt::format("{} does not diverge on PyTorch {} with {}, so there is nothing to reduce",
                                 command.subject.string(), pool.info().torch_version, route_of(subject.options)));
  }

  std::ranges::stable_sort(reports, {}, [](const FindingReport& report) {
    return std::pair(report.finding.known.has_value(), report.finding.severity);
  });
  for (const FindingReport& report : reports) {
    const Finding& finding = report.finding;
    fmt::println("{}\n  {}", one_line(finding.signature), finding_folder(command.folder, finding).string());
  }
  const Finding& first = reports.front().finding;
  if (command.target.json)
    print_json(ReduceLine{.folder = finding_folder(command.folder, first), .signature = first.signature});
  return ExitCode::done;
}

}  // namespace stalemate
