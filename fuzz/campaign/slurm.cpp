#include "fuzz/campaign/slurm.hpp"

#include <algorithm>
#include <cctype>
#include <cmath>
#include <ranges>
#include <regex>
#include <string_view>

#include <boost/algorithm/string/replace.hpp>
#include <boost/algorithm/string/trim.hpp>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include "corpus/errors.hpp"
#include "corpus/storage/files.hpp"
#include "harness/os/folders.hpp"
#include "harness/os/process.hpp"
#include "reports/storage/own_files.hpp"

namespace stalemate {
namespace fs = std::filesystem;
namespace {

// --time leaves out set-up, which on a node with cold caches builds precompiled headers and may recheck findings.
constexpr int kSetUpMinutes = 15;
// A merge takes seconds for each shard, and a short limit lets Slurm fit it in early.
constexpr int kMergeMinutes = 30;

constexpr std::string_view kShardScript = R"sh(#!/bin/sh
# One shard of a Stalemate campaign. Compiler caches and scratch files stay on this node.
export TMPDIR="${{SLURM_TMPDIR:-${{TMPDIR:-/tmp}}}}"
export STALEMATE_CACHE="$TMPDIR/stalemate-cache-$(id -u)"
mkdir -p -m 700 "$STALEMATE_CACHE"
[ -O "$STALEMATE_CACHE" ] || STALEMATE_CACHE=$(mktemp -d) || exit

# Slurm ends a task with SIGTERM. The campaign then saves its state, and this script must wait for that.
trap 'stopped=yes; kill -TERM "$campaign"' TERM
{command} --shard "$SLURM_ARRAY_TASK_ID" --job-id "$SLURM_ARRAY_JOB_ID" &
campaign=$!
wait "$campaign"
status=$?
if [ -n "$stopped" ]; then
  wait
  exit 0
fi

# A signal killed it, for want of memory perhaps. Run again, it resumes with the time that it has left.
if [ "$status" -gt 128 ] && [ "${{SLURM_RESTART_COUNT:-0}}" -lt 3 ]; then
  scontrol requeue "${{SLURM_ARRAY_JOB_ID}}_$SLURM_ARRAY_TASK_ID"
fi
exit "$status"
)sh";

std::string shell_word(const std::string& word) {
  const auto is_plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || std::string_view("_-+=.,:/%@").contains(static_cast<char>(letter));
  };
  if (!word.empty() && std::ranges::all_of(word, is_plain)) return word;
  return "'" + boost::replace_all_copy(word, "'", R"('\'')") + "'";
}

// Removes an option from sbatch's words, in any of its spellings, and returns its last value.
std::optional<std::string> take_option(std::vector<std::string>& words, const std::string& name,
                                       const std::string& letter) {
  std::optional<std::string> value;
  for (auto word = words.begin(); word != words.end();) {
    if ((*word == name || *word == letter) && std::next(word) != words.end()) {
      value = *std::next(word);
      word = words.erase(word, word + 2);
    } else if (word->starts_with(name + "=") || word->starts_with(letter)) {
      value = word->substr(word->starts_with(letter) ? letter.size() : name.size() + 1);
      word = words.erase(word);
    } else {
      ++word;
    }
  }
  return value;
}

// `log` is a pattern of sbatch's, in which a percent sign is special.
BatchJob job_of(const Submission& submission, const std::string& name, const std::string& log, std::string script,
                const std::vector<std::string>& options) {
  const fs::path folder = submission.folder / "slurm";
  BatchJob job{.file = folder / (name + ".sh"),
               .script = std::move(script),
               .command = {"sbatch", "--parsable", "--job-name=stalemate-" + name, "--nodes=1", "--ntasks=1",
                           fmt::format("--output={}/{}", boost::replace_all_copy(folder.string(), "%", "%%"), log),
                           "--open-mode=append", "--requeue"}};
  job.command.insert(job.command.end(), options.begin(), options.end());
  job.command.insert(job.command.end(), submission.sbatch_options.begin(), submission.sbatch_options.end());
  job.command.push_back(job.file);
  return job;
}

std::string take_text(const fs::path& file) {
  std::string text = boost::trim_copy(read_file(file));
  discard(file);
  return text;
}

}  // namespace

std::string shell_words(const std::vector<std::string>& words) {
  return fmt::to_string(fmt::join(words | std::views::transform(shell_word), " "));
}

// An array is written as "0-31", "1,5,7" or "0-15:4", and may end in a limit such as "%8".
std::vector<std::int64_t> shard_numbers(const Submission& submission) {
  std::vector<std::string> words = submission.sbatch_options;
  const std::string array = take_option(words, "--array", "-a").value_or(fmt::format("0-{}", submission.shards - 1));
  static const std::regex range(R"((\d{1,7})(?:-(\d{1,7})(?::([1-9]\d{0,6}))?)?(?:%\d+)?)");
  std::vector<std::int64_t> numbers;
  for (const auto part : std::views::split(array, ',')) {
    std::smatch match;
    if (!std::regex_match(part.begin(), part.end(), match, range))
      throw InputError(fmt::format("--sbatch: {:?} is not an array such as 0-31%8", array));
    const int last = std::stoi(match[match[2].matched ? 2 : 1]);
    const int step = match[3].matched ? std::stoi(match[3]) : 1;
    for (int number = std::stoi(match[1]); number <= last; number += step) numbers.push_back(number);
  }
  return numbers;
}

BatchJob array_job(const Submission& submission) {
  std::vector<std::string> fuzz = {submission.program, "fuzz",   "--out",
                                   submission.folder,  "--jobs", std::to_string(submission.cores)};
  fuzz.insert(fuzz.end(), submission.fuzz_options.begin(), submission.fuzz_options.end());
  std::vector<std::string> options = {fmt::format("--array=0-{}", submission.shards - 1),
                                      fmt::format("--cpus-per-task={}", submission.cores)};
  if (submission.seconds)
    options.push_back(fmt::format("--time={:.0f}", std::ceil(*submission.seconds / 60) + kSetUpMinutes));
  return job_of(submission, "shard", "shard-%a.log", fmt::format(kShardScript, fmt::arg("command", shell_words(fuzz))),
                options);
}

// The merge runs even after tasks have failed, because their shards still hold what they found.
BatchJob merge_job(const Submission& submission, const std::string& array_id) {
  std::vector<std::string> merge = {submission.program, "merge", submission.folder};
  if (submission.fail_on_new) merge.emplace_back("--fail-on-new");
  Submission single = submission;
  take_option(single.sbatch_options, "--array", "-a");
  take_option(single.sbatch_options, "--dependency", "-d");
  return job_of(single, "merge", "merge.log", fmt::format("#!/bin/sh\nexec {}\n", shell_words(merge)),
                {"--dependency=afterany:" + array_id, fmt::format("--time={}", kMergeMinutes)});
}

std::string submit(const BatchJob& job) {
  const std::string stem = job.file.parent_path() / fmt::format(".sbatch-{}", getpid());
  Launch launch{.words = job.command, .output = stem + ".out", .errors = stem + ".err"};
  launch.words.back() = write_own(job.file, job.script);
  launch.environment.erase("TMPDIR");  // The job inherits our environment, and this machine's folder is not the node's.
  launch.environment.erase("SBATCH_ARRAY_INX");  // It would make an array of the merge.
  const Exit exit = Process(launch).wait();
  const std::string output = take_text(launch.output);
  const std::string errors = take_text(launch.errors);
  // The last line is "ID" or "ID;CLUSTER". A site's wrapper may print more before it.
  const std::string line = output.substr(output.rfind('\n') + 1);
  std::string id = line.substr(0, line.find_first_not_of("0123456789"));
  if (exit.code != 0 || id.empty())
    throw InputError(fmt::format("Slurm did not take {}:\n{}{}", job.file.string(), errors, output));
  return id;
}

}  // namespace stalemate
