#include "fuzz/campaign/minimize.hpp"

#include <fmt/format.h>

#include "corpus/errors.hpp"
#include "fuzz/campaign/folder.hpp"
#include "fuzz/campaign/target_name.hpp"
#include "fuzz/cli/commands.hpp"
#include "harness/pool/housekeeping.hpp"
#include "reports/storage/campaign_report.hpp"
#include "reports/storage/finding_store.hpp"
#include "reports/text/figures.hpp"

namespace stalemate {

ExitCode run(const MinimizeCommand& command) {
  const std::string name = command.folder.string();
  // Claiming would create the folder, and until it is claimed a campaign may still add to the summary.
  if (!load_summary(command.folder))
    throw InputError(fmt::format("{} holds no campaign: it has no summary.json", name));
  const FileLock lock = claim_folder(command.folder);
  Summary summary = load_summary(command.folder).value();
  require_room();

  PoolOptions options =
      pool_options(resolve_target(command.target), command.target.jobs, summary.cases_by_backend.contains("inductor"));
  options.coverage = true;
  Pool pool(options);
  const std::string target = target_name({.target = pool.info(), .imports = import_names(options.target)});
  if (target != target_name(summary)) {
    throw InputError(fmt::format("{} last ran on {}, not on {}. Give the options that `fuzz` had", name,
                                 target_name(summary), target));
  }

  Corpus corpus(command.folder, pool.info().torch_version);
  const std::int64_t before = corpus.size() + std::ssize(corpus.inherited());
  fmt::println(stderr, "Running {}", counted(before, "case"));
  minimize(corpus, pool, command.target.executor());
  summary.corpus = corpus.size();
  summary.lines_covered = corpus.lines();
  save_summary(command.folder, summary);
  save_page(command.folder, summary, load_findings(command.folder).reports);

  fmt::println("Kept {} of {}, which cover {}", grouped(corpus.size()), counted(before, "case"),
               counted(corpus.lines(), "line"));
  if (command.target.json) fmt::println("{}", summary_line(summary));
  return ExitCode::done;
}

}  // namespace stalemate
