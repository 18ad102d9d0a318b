// A campaign as Slurm jobs: an array with one shard for each task, and a merge that waits for it.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace stalemate {

struct Submission {
  std::filesystem::path program;  // Stalemate itself, at a path that the nodes share.
  std::filesystem::path folder;
  int shards = 1;
  int cores = 1;  // For each.
  std::optional<double> seconds;
  bool fail_on_new = false;
  std::vector<std::string> fuzz_options;    // Words for each shard's `fuzz`, beside --out, --jobs and --shard.
  std::vector<std::string> sbatch_options;  // They override ours, except that the merge is one job that waits.
};

struct BatchJob {
  std::filesystem::path file;
  std::string script;
  std::vector<std::string> command;  // The sbatch command that submits the file.
};

// The numbers of the array's tasks. Throws InputError if the user's own --array cannot be read.
std::vector<std::int64_t> shard_numbers(const Submission& submission);

BatchJob array_job(const Submission& submission);
BatchJob merge_job(const Submission& submission, const std::string& array_id);

// Writes the script, and returns the job's id. Throws InputError, with what sbatch said.
std::string submit(const BatchJob& job);

// As a POSIX shell would have to be given them.
std::string shell_words(const std::vector<std::string>& words);

}  // namespace stalemate
