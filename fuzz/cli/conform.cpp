#include "fuzz/conformance/conform.hpp"

#include <algorithm>
#include <atomic>

#include <fmt/format.h>

#include "corpus/errors.hpp"
#include "corpus/storage/codec.hpp"
#include "corpus/storage/store.hpp"
#include "fuzz/calls/catalogue_cache.hpp"
#include "fuzz/cli/commands.hpp"
#include "fuzz/cli/stop_signal.hpp"
#include "fuzz/conformance/matrix.hpp"
#include "fuzz/triage/pipeline.hpp"
#include "harness/pool/availability.hpp"
#include "reports/storage/conformance_store.hpp"
#include "reports/storage/folder_lock.hpp"
#include "reports/storage/own_files.hpp"
#include "reports/text/escaping.hpp"
#include "reports/text/figures.hpp"

namespace stalemate {
namespace {

void reduce_failing_cells(Pool& pool, const Conformance& result, const conformance::ConformOptions& options,
                          const std::shared_ptr<OtherVersion>& base, const std::atomic<bool>& stop) {
  Pipeline pipeline(pool,
                    {.target = options.target,
                     .campaign = options.folder,
                     .known_issues = base ? known_issues_beyond(*base, shipped_known_issues()) : shipped_known_issues(),
                     .executor = options.run.executor,
                     .own_cases = true,
                     .base = base});
  for (const GradedCell& cell : result.results) {
    if (stop || cell.case_file.empty() || (base && !is_unexpected(cell))) continue;
    if (const auto finding = pipeline.run_and_explain(load_case(options.folder / cell.case_file)))
      fmt::println(stderr, "{}{}: {}", cell.name, finding->known ? " (known)" : "", one_line(finding->signature));
  }
}

std::vector<conformance::Cell> cells_on(const Target& target, const Pool& pool,
                                        const conformance::Selection& selection) {
  return conformance::select_cells(selection, load_catalogue(target.python, pool.info(), [](const std::string& line) {
                                     fmt::println(stderr, "{}", line);
                                   }));
}

std::optional<Conformance> conform_on_target(const ConformCommand& command, const conformance::Selection& selection) {
  const TargetOptions& target = command.target;
  conformance::ConformOptions options{
      .folder = command.folder,
      .run = {
          .path = target.path, .backend = target.backend, .executor = target.executor(), .codegen = target.codegen}};
  if (!command.baseline.empty()) options.baseline.emplace(command.baseline);
  refuse_campaign_folder(command.folder);
  require_replaceable(command.folder / kConformanceFile, "--out");
  require_replaceable(command.junit, "--junit");
  const FileLock lock = lock_folder(command.folder);

  options.target = resolve_target(target);
  const CompileOptions compiled = options.run.applied_to({});
  const PoolOptions wanted = pool_options(options.target, target.jobs, uses_inductor(compiled));
  Pool pool(wanted);
  std::shared_ptr<OtherVersion> base;
  if (!command.base.empty()) {
    base = std::make_shared<OtherVersion>(without_imports(wanted, resolve_base(command.base, target.codegen)),
                                          target.executor());
    options.base = &start_base(*base, options.target);
  }
  require_path(pool.info(), compiled.path);
  const std::vector<conformance::Cell> cells = cells_on(options.target, pool, selection);
  if (options.baseline) options.baseline->require_overlap(cells);
  if (options.baseline) options.baseline->require_same_kernels(pool.info());

  // Until here there is nothing to save, so a signal ends the process in the usual way.
  const std::atomic<bool>& stop = catch_stop_signals();
  fmt::println(stderr, "Grading {}", counted(std::ssize(cells), "cell"));
  auto result = conformance::conform(pool, cells, options, [&](std::size_t) { return stop.load(); });
  if (result && command.reduce) reduce_failing_cells(pool, *result, options, base, stop);
  return result;
}

}  // namespace

ExitCode run(const ConformCommand& command) {
  const conformance::Selection& selection = command.selection;
  conformance::require_dtypes_and_knobs(selection);
  if (command.list) {
    const Target target = resolve_target(command.target);
    const Pool pool(pool_options(target, 1, /*warm_inductor=*/false));
    for (const conformance::Cell& cell : cells_on(target, pool, selection)) fmt::println("{}", cell.heading.name);
    return ExitCode::done;
  }
  const std::optional<Conformance> result = conform_on_target(command, selection);
  if (!result) {
    fmt::println(stderr, "Interrupted. The same command resumes.");
    throw Interrupted{};
  }

  fmt::print("{}", conformance_summary(own_place(command.folder / "report.html"), *result));
  if (command.target.json) fmt::println("{}", conformance_line(*result));
  if (!command.junit.empty()) write_named(command.junit, conformance_junit(*result), "--junit");

  if (count_grades(result->results).unexpected > 0) return ExitCode::diverged;
  const auto was_compared = [](const GradedCell& cell) {
    return cell.kind ? cell.kind != Kind::hang : cell.status == Grade::pass;
  };
  if (std::ranges::none_of(result->results, was_compared)) {
    const GradedCell& first = result->results.front();
    throw InputError(fmt::format("no cell was compared, so this run proves nothing. For {}, the reason is {}",
                                 first.name, account_of_cell(first)));
  }
  return ExitCode::done;
}

}  // namespace stalemate
