// The commands, each with what its command line asks for. Results go to standard output and progress to standard
// error. A command that cannot go on throws InputError or TargetError.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "fuzz/campaign/campaign.hpp"
#include "fuzz/cli/target_options.hpp"

namespace stalemate {

enum class ExitCode : std::uint8_t {
  done = 0,
  diverged = 1,
  bad_input = 2,
  unusable_target = 3,
  internal_error = 70,
  // To `git bisect run`, each of the codes from 1 to 70 would mark the commit.
  git_skip = 125,
  git_abort = 128,
};

inline constexpr const char* kDefaultFolder = "stalemate-out";

struct FuzzCommand {
  TargetOptions target;
  CampaignOptions campaign{.folder = kDefaultFolder};  // The folder, limits and flags. `run` fills in the rest.
  std::optional<std::uint64_t> seed;
  std::vector<std::filesystem::path> seeds;
  std::vector<std::filesystem::path> known;
  std::filesystem::path supports;
  std::string base;  // A version or an interpreter.
  bool blind = false;
  bool fail_on_new = false;
};

struct MinimizeCommand {
  TargetOptions target;
  std::filesystem::path folder;
};

struct MergeCommand {
  std::vector<std::filesystem::path> sources;
  std::filesystem::path folder;  // Empty: the only source, or else the default.
  bool fail_on_new = false;
  bool json = false;
};

struct SubmitCommand {
  FuzzCommand fuzz;
  std::vector<std::string> forwarded;  // The options of `fuzz` that each shard takes as they were given.
  int shards = 0;
  std::vector<std::string> sbatch;
  bool dry_run = false;
};

struct CheckCommand {
  TargetOptions target;
  std::string model;  // FILE.py[:NAME]
  std::vector<DType> dtypes;
  std::vector<Path> paths;
  bool all_paths = false;  // Those that the target has.
  std::optional<double> seconds;
  std::filesystem::path folder = "stalemate-check";
  CompileOptions compiled;  // The call that the user ships.
  std::string optimizer;
  std::vector<std::string> histories;
  bool require_all = false;
  bool resume = false;
  std::filesystem::path graphs;
  std::vector<std::filesystem::path> known;
};

struct ConformCommand {
  TargetOptions target;
  conformance::Selection selection;
  std::string base;
  std::filesystem::path folder = "stalemate-conform";
  std::filesystem::path baseline;
  std::filesystem::path junit;
  bool list = false;
  bool reduce = false;
};

struct ReplayCommand {
  TargetOptions target;
  std::vector<std::filesystem::path> paths;
  std::filesystem::path junit;
};

struct BisectCommand {
  TargetOptions target;
  std::filesystem::path subject;
  bool git = false;      // Exits as `git bisect run` expects, in search of the commit that brought the bug in.
  bool git_fix = false;  // The same for the commit that fixed it.
};

struct PromoteCommand {
  TargetOptions target;
  std::vector<std::filesystem::path> paths;
  std::filesystem::path folder;
  std::string name;
  std::string title;
  std::string upstream;
  bool intended = false;
  bool force = false;
};

struct DeriveCommand {
  TargetOptions target;
  std::vector<std::filesystem::path> paths;
};

struct ExportCommand {
  TargetOptions target;
  std::vector<std::filesystem::path> paths;
  std::filesystem::path file;
  bool force = false;
};

struct ReduceCommand {
  TargetOptions target;
  std::filesystem::path subject;
  std::filesystem::path folder = kDefaultFolder;
  std::vector<std::filesystem::path> known;
};

struct ShowCommand {
  std::filesystem::path subject;
  TargetOptions target;  // Only its backend, path and device.
};

struct ReportCommand {
  std::filesystem::path folder;
  std::filesystem::path other;  // A second result of `conform`, or empty.
  std::filesystem::path page;   // For the two side by side.
};

struct DoctorCommand {
  TargetOptions target;
};

ExitCode run(const FuzzCommand& command);
ExitCode run(const CheckCommand& command);
ExitCode run(const ConformCommand& command);
ExitCode run(const MinimizeCommand& command);
ExitCode run(const MergeCommand& command);
ExitCode run(const SubmitCommand& command);
ExitCode run(const ReplayCommand& command);
ExitCode run(const BisectCommand& command);
ExitCode run(const PromoteCommand& command);
ExitCode run(const DeriveCommand& command);
ExitCode run(const ExportCommand& command);
ExitCode run(const ReduceCommand& command);
ExitCode run(const ShowCommand& command);
ExitCode run(const ReportCommand& command);
ExitCode run(const DoctorCommand& command);

}  // namespace stalemate
