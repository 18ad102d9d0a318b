#include <algorithm>
#include <cstdio>
#include <utility>

#include <fmt/format.h>

#include "corpus/errors.hpp"
#include "corpus/storage/files.hpp"
#include "corpus/tables/delivery.hpp"
#include "fuzz/check/script.hpp"
#include "fuzz/cli/commands.hpp"
#include "fuzz/cli/inputs.hpp"
#include "fuzz/cli/json_lines.hpp"
#include "fuzz/triage/pipeline.hpp"
#include "harness/pool/availability.hpp"
#include "reports/storage/finding_store.hpp"
#include "reports/text/check_report.hpp"
#include "reports/text/escaping.hpp"

namespace stalemate {

ExitCode run(const ReduceCommand& command) {
  const bool is_script = command.subject.extension() == ".py";
  TargetOptions target = command.target;
  std::vector<Case> cases;
  if (is_script) {
    read_file(command.subject);  // A missing file is reported now, and not after PyTorch has loaded.
    target.models = {command.subject};
  } else {
    cases = {load_one_case(command.subject)};
    cases.front().options = target.applied_to(cases.front().options);
    target = fitted_to(target, cases.front());
  }
  TriageOptions options{.campaign = command.folder,
                        .known_issues = load_known_issues(command.known),
                        .executor = target.executor(),
                        .jobs = target.jobs};
  options.target = resolve_target(target);
  if (!is_script) options.target.backend = cases.front().options.backend;

  Pool pool(pool_options(options.target, options.jobs, is_script || uses_inductor(cases.front().options)));
  fmt::println(stderr, "Reducing {} on PyTorch {}", command.subject.string(), pool.info().torch_version);
  if (is_script) cases = cases_of_script(pool, command.subject.filename(), target.backend);
  Pipeline pipeline(pool, options);
  for (Case& subject : cases) {
    subject.options = target.applied_to(subject.options);
    require_path(pool.info(), subject.options.path);
    if (const auto obstacle = why_cannot_run(pool.info(), subject))
      throw InputError(fmt::format("cannot reduce {}: {}", command.subject.string(), *obstacle));
    pipeline.run_and_explain(subject);
  }
  pool.check_alive();
  std::vector<FindingReport> reports = pipeline.reports();
  if (reports.empty()) {
    throw InputError(fmt::format("{} does not diverge on PyTorch {} with {}, so there is nothing to reduce",
                                 command.subject.string(), pool.info().torch_version, route_of(cases.front().options)));
  }

  std::ranges::stable_sort(reports, {}, [](const FindingReport& report) {
    return std::pair(report.finding.known.has_value(), report.finding.severity);
  });
  for (const FindingReport& report : reports) {
    const Finding& finding = report.finding;
    const std::string folder = fmt::format("  {}\n", finding_folder(command.folder, finding).string());
    fmt::print("{}\n{}", one_line(finding.signature),
               finding.model.empty() ? folder : finding_details(row_of_finding(command.folder, finding)));
  }
  const Finding& first = reports.front().finding;
  if (command.target.json)
    print_json(ReduceLine{.folder = finding_folder(command.folder, first), .signature = first.signature});
  return ExitCode::done;
}

}  // namespace stalemate
