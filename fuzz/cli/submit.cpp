#include <fmt/format.h>

#include "corpus/errors.hpp"
#include "fuzz/campaign/folder.hpp"
#include "fuzz/campaign/slurm.hpp"
#include "fuzz/cli/commands.hpp"
#include "fuzz/cli/inputs.hpp"
#include "harness/os/process.hpp"
#include "reports/text/figures.hpp"

namespace stalemate {
namespace {

namespace fs = std::filesystem;

// What would fail on every node fails here. PyTorch is installed here too, since nodes often have no network.
Submission prepare(const SubmitCommand& command) {
  const FuzzCommand& fuzz = command.fuzz;
  load_cases(fuzz.seeds);
  load_known_issues(fuzz.known);
  conformance::require_dtypes_and_knobs(fuzz.campaign.aim.selection);
  if (!fuzz.supports.empty()) load_supported(fuzz.supports, fuzz.target);
  const fs::path python = resolve_target(fuzz.target).python;
  if (python.has_parent_path() && !fs::exists(python))
    throw TargetError(fmt::format("there is no {}", python.string()));
  Submission submission{.program = fs::read_symlink("/proc/self/exe"),
                        .folder = fs::absolute(fuzz.campaign.folder),
                        .shards = command.shards,
                        .cores = fuzz.target.jobs,
                        .seconds = fuzz.campaign.seconds,
                        .fail_on_new = fuzz.fail_on_new,
                        .fuzz_options = command.forwarded,
                        .sbatch_options = command.sbatch};
  submission.fuzz_options.push_back("--python=" + python.string());
  if (!fuzz.base.empty())
    submission.fuzz_options.push_back("--base=" + resolve_base(fuzz.base, fuzz.target.codegen).string());
  return submission;
}

}  // namespace

ExitCode run(const SubmitCommand& command) {
  if (!command.dry_run && !find_on_path("sbatch"))
    throw InputError("sbatch is not on PATH. Run this where Slurm takes jobs, or see the jobs with --dry-run");
  const Submission submission = prepare(command);
  const std::vector<std::int64_t> shards = shard_numbers(submission);
  if (command.dry_run) {
    for (const BatchJob& job : {array_job(submission), merge_job(submission, "ARRAY_ID")})
      fmt::println("$ {}\n{}", shell_words(job.command), job.script);
    return ExitCode::done;
  }

  // The marks come first, because a task may start at once.
  for (const std::int64_t shard : shards) set_pending(shard_folder(submission.folder, shard), true);
  std::string array;
  try {
    array = submit(array_job(submission));
  } catch (const InputError&) {
    for (const std::int64_t shard : shards) {
      set_pending(shard_folder(submission.folder, shard), false);
      std::error_code unless_empty;
      fs::remove(shard_folder(submission.folder, shard), unless_empty);
    }
    throw;
  }
  fmt::println("Job {} runs {}, with logs in {}", array, counted(std::ssize(shards), "shard"),
               (submission.folder / "slurm").string());
  const std::string merge = submit(merge_job(submission, array));
  fmt::println("Job {} then merges them into {}", merge, submission.folder.string());
  if (command.fuzz.target.json) fmt::println(R"({{"array_job":{},"merge_job":{}}})", array, merge);
  return ExitCode::done;
}

}  // namespace stalemate
