#include "fuzz/triage/bare_run.hpp"

#include <algorithm>
#include <array>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <cstdlib>
#include <optional>
#include <string_view>
#include <system_error>
#include <thread>

#include <fmt/format.h>

#include "corpus/errors.hpp"
#include "corpus/storage/files.hpp"
#include "harness/os/file_lock.hpp"
#include "harness/os/folders.hpp"
#include "harness/os/process.hpp"

namespace stalemate {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

constexpr auto kPollInterval = 50ms;

// Above a first compile on a busy machine, and above the time for which a reproducer of a hang waits.
constexpr auto kTimeLimit = 5min;

// The beginnings of the variables that would make the run differ from one on another machine.
constexpr std::array<std::string_view, 5> kHiddenVariables = {"LD_PRELOAD", "PYTHONOPTIMIZE", "TORCHINDUCTOR_",
                                                              "TORCHDYNAMO_", "TORCH_COMPILE_"};

// A folder for one run, inside one that stays: Inductor keeps its precompiled headers in TMPDIR.
class Scratch {
 public:
  Scratch() {
    std::error_code error;
    fs::create_directories(lasting_, error);
    std::string pattern = lasting_ / "run-XXXXXX";
    if (mkdtemp(pattern.data()) == nullptr) {
      throw InputError(
          fmt::format("cannot write in {}: {}", lasting_.string(), std::generic_category().message(errno)));
    }
    folder_ = pattern;
    in_use_.emplace(lasting_ / ".lock").lock_shared();
  }
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() {
    std::error_code ignored;
    fs::remove_all(folder_, ignored);
  }

  [[nodiscard]] const fs::path& lasting() const { return lasting_; }
  [[nodiscard]] fs::path script() const { return folder_ / "repro.py"; }
  [[nodiscard]] fs::path output() const { return folder_ / "output"; }

 private:
  fs::path lasting_ = cache_folder() / "reproducers";
  fs::path folder_;
  std::optional<FileLock> in_use_;  // Keeps the headers from being pruned.
};

Environment bare_environment(const fs::path& python, const fs::path& temporary, std::optional<bool> vectorizes) {
  Environment variables = own_environment();
  std::erase_if(variables, [](const auto& variable) {
    return std::ranges::any_of(kHiddenVariables,
                               [&](std::string_view hidden) { return variable.first.starts_with(hidden); });
  });
  variables["TMPDIR"] = temporary;
  if (vectorizes) variables["TORCHINDUCTOR_VEC_ISA_OK"] = *vectorizes ? "1" : "0";
  // On a machine without a C++ compiler, a provisioned environment brings its own.
  variables.try_emplace("PATH", "/usr/bin");
  if (python.has_parent_path()) variables["PATH"] += ":" + python.parent_path().string();
  // Some of conda-forge's builds cannot compile outside an activated environment.
  if (const fs::path prefix = python.parent_path().parent_path(); is_there(prefix / "conda-meta"))
    variables["CONDA_PREFIX"] = prefix;
  return variables;
}

// The kernel ends only the script when we die, not its compilers. So a shell in its group waits for the lifeline to
// close, and then kills the group.
constexpr const char* kWatchdog = R"((read -r _ <&3; kill -9 0) & exec "$@" 3<&-)";

Process start(const fs::path& python, const Scratch& scratch, const Descriptor& lifeline, Environment environment) {
  try {
    return Process({.words = {"/bin/sh", "-c", kWatchdog, "sh", python, scratch.script()},
                    .environment = std::move(environment),
                    .output = scratch.output(),
                    .errors = "/dev/null",
                    .descriptors = {lifeline.number()},
                    .group = Group::own,
                    .ends_with_thread = true});
  } catch (const std::system_error& error) {
    throw TargetError(fmt::format("cannot start {}: {}", python.string(), error.code().message()));
  }
}

}  // namespace

BareRun run_bare(const fs::path& python, const std::string& script, const std::function<bool()>& give_up,
                 std::optional<bool> vectorizes, std::span<const fs::path> models,
                 std::span<const std::string> hidden) {
  const Scratch scratch;
  write_file(scratch.script(), script);
  const auto [our_lifeline, their_lifeline] = socket_pair();
  Environment environment = bare_environment(python, scratch.lasting(), vectorizes);
  for (const std::string& name : hidden) environment.erase(name);
  for (const fs::path& model : models) {
    environment["PYTHONPATH"].insert(0, fmt::format("{}:.:", model.parent_path().string()));
    environment["PYTHONDONTWRITEBYTECODE"] = "1";
  }
  Process child = start(python, scratch, their_lifeline, std::move(environment));
  const auto limit = std::chrono::steady_clock::now() + kTimeLimit;
  while (!child.poll()) {
    if (give_up() || std::chrono::steady_clock::now() > limit) child.send(SIGKILL);
    std::this_thread::sleep_for(kPollInterval);
  }
  const Exit exit = child.wait();
  return {.diverges = exit.code == 1 && ("\n" + read_file(scratch.output())).contains("\nDIVERGES"),
          .agrees = exit.code == 0,
          .cpu_s = exit.cpu_s};
}

}  // namespace stalemate
