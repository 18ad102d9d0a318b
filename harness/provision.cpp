#include "harness/provision.hpp"

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <optional>
#include <ranges>
#include <string>
#include <system_error>
#include <vector>

#include <fcntl.h>
#include <fmt/format.h>
#include <spawn.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "corpus/errors.hpp"
#include "corpus/expectations.hpp"
#include "corpus/files.hpp"

namespace stalemate {
namespace fs = std::filesystem;
namespace {

// Written last. An environment without it was interrupted, and is made again.
constexpr std::string_view kCompleteMarker = ".stalemate-complete";

// In order of preference. Line coverage needs Python 3.12, and torch.compile is slow to support the newest Python.
constexpr std::array kPythons = {"python=3.13", "python=3.12", "python"};

// Enough of the installer's output to show why it failed.
constexpr std::size_t kLogTailBytes = 1200;

std::string last_error() { return std::generic_category().message(errno); }

// Held by one process at a time. An installer inherits it, so that one which outlives us still keeps others out.
class FileLock {
 public:
  explicit FileLock(const fs::path& file) : descriptor_(open(file.c_str(), O_RDWR | O_CREAT, DEFFILEMODE)) {
    if (descriptor_ < 0) throw TargetError(fmt::format("cannot create {}: {}", file.string(), last_error()));
    if (flock(descriptor_, LOCK_EX | LOCK_NB) == 0) return;
    fmt::println(stderr, "Waiting for another process to release {}", file.string());
    while (flock(descriptor_, LOCK_EX) != 0) {
      if (errno == EINTR) continue;
      const std::string cause = last_error();
      close(descriptor_);
      throw TargetError(fmt::format("cannot lock {}: {}", file.string(), cause));
    }
  }
  FileLock(const FileLock&) = delete;
  FileLock& operator=(const FileLock&) = delete;
  ~FileLock() { close(descriptor_); }

 private:
  int descriptor_;
};

std::optional<fs::path> find_on_path(std::string_view program) {
  const char* folders = std::getenv("PATH");
  for (const auto folder : std::views::split(std::string_view(folders == nullptr ? "" : folders), ':')) {
    fs::path file = fs::path(std::string_view(folder)) / program;
    if (!folder.empty() && access(file.c_str(), X_OK) == 0) return file;
  }
  return std::nullopt;
}

fs::path find_installer(std::string_view version) {
  for (const char* name : {"micromamba", "mamba", "conda"}) {
    if (const auto installer = find_on_path(name)) return *installer;
  }
  throw TargetError(
      fmt::format("installing PyTorch {} needs micromamba, mamba or conda, and none is on PATH. Install one "
                  "(https://mamba.readthedocs.io), or name an interpreter that has PyTorch with --python",
                  version));
}

std::vector<std::string> create_command(const fs::path& installer, const fs::path& prefix, std::string_view version,
                                        const char* python) {
  std::vector<std::string> command = {
      installer, "create", "--yes", "--quiet", "--prefix", prefix, "--channel", "conda-forge", "--override-channels"};
  command.insert(command.end(), {fmt::format("pytorch={}=cpu*", version), "numpy", python});
  // Inductor runs both of these programs.
  if (std::getenv("CXX") == nullptr && !find_on_path("g++")) command.emplace_back("gxx");
  if (!find_on_path("openssl")) command.emplace_back("openssl");
  return command;
}

// Whether the command succeeded. All of its output goes to `log`.
bool run_installer(std::vector<std::string> command, const fs::path& log) {
  std::vector<char*> arguments(command.size() + 1);
  std::ranges::transform(command, arguments.begin(), [](std::string& word) { return word.data(); });

  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, log.c_str(), O_WRONLY | O_CREAT | O_APPEND, DEFFILEMODE);
  posix_spawn_file_actions_adddup2(&files, STDOUT_FILENO, STDERR_FILENO);
  pid_t child = 0;
  errno = posix_spawn(&child, arguments.front(), &files, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&files);
  if (errno != 0) throw TargetError(fmt::format("cannot run {}: {}", command.front(), last_error()));

  int status = 0;
  while (waitpid(child, &status, 0) < 0) {
    if (errno != EINTR) throw TargetError(fmt::format("cannot wait for {}: {}", command.front(), last_error()));
  }
  if (WIFSIGNALED(status)) throw TargetError(fmt::format("{} was interrupted", command.front()));
  return WEXITSTATUS(status) == 0;
}

void create_environment(const fs::path& prefix, std::string_view version) {
  const fs::path installer = find_installer(version);
  const fs::path log = prefix.native() + ".log";
  fmt::println(stderr, "Installing PyTorch {} from conda-forge into {}", version, prefix.string());
  fs::remove(log);
  for (const char* python : kPythons) {
    fs::remove_all(prefix);
    if (run_installer(create_command(installer, prefix, version, python), log)) {
      write_file(prefix / kCompleteMarker, "");
      fs::remove(log);
      return;
    }
  }
  fs::remove_all(prefix);
  const std::string output = read_file(log);
  throw TargetError(
      fmt::format("cannot install PyTorch {} from conda-forge. Choose another with --torch, or your own with "
                  "--python. {} ends:\n{}",
                  version, log.string(), output.substr(output.size() - std::min(output.size(), kLogTailBytes))));
}

}  // namespace

fs::path provision_torch(std::string_view version) {
  if (!is_release(version)) {
    throw InputError(fmt::format("{:?} is not a PyTorch version such as {}", version, kNewestTorch));
  }
  const fs::path prefix = cache_folder() / "envs" / fmt::format("torch-{}", version);
  fs::path python = prefix / "bin" / "python";
  const auto is_complete = [&] { return fs::exists(prefix / kCompleteMarker) && fs::exists(python); };
  try {
    if (is_complete()) return python;
    fs::create_directories(prefix.parent_path());
    const FileLock lock(prefix.native() + ".lock");
    if (!is_complete()) create_environment(prefix, version);
  } catch (const fs::filesystem_error& error) {
    throw TargetError(fmt::format("cannot create {}: {}", prefix.string(), error.code().message()));
  }
  return python;
}

}  // namespace stalemate
