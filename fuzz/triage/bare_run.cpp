#include "fuzz/triage/bare_run.hpp"

#include <algorithm>
#include <array>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <cstdlib>
#include <string_view>
#include <system_error>
#include <thread>
#include <vector>

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "corpus/errors.hpp"
#include "corpus/files.hpp"

namespace stalemate {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

constexpr auto kPollInterval = 50ms;

// Above a first compile on a busy machine, and above the time for which a reproducer of a hang waits.
constexpr auto kTimeLimit = 5min;

constexpr int kCannotExecute = 127;

// What would make the run differ from one on another machine.
constexpr std::array<std::string_view, 6> kHiddenVariables = {
    "PATH=", "LD_PRELOAD=", "TMPDIR=", "TORCHINDUCTOR_", "TORCHDYNAMO_", "TORCH_COMPILE_"};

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
};

std::vector<std::string> bare_environment(const fs::path& python, const fs::path& temporary) {
  // On a machine without a C++ compiler, a provisioned environment brings its own.
  const char* path = std::getenv("PATH");
  const std::string own_programs = python.has_parent_path() ? ":" + python.parent_path().string() : "";
  std::vector<std::string> variables = {"TMPDIR=" + temporary.string(),
                                        fmt::format("PATH={}{}", path == nullptr ? "/usr/bin" : path, own_programs)};
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view variable = *entry;
    if (std::ranges::none_of(kHiddenVariables, [&](std::string_view hidden) { return variable.starts_with(hidden); })) {
      variables.emplace_back(variable);
    }
  }
  return variables;
}

std::vector<char*> pointers_to(std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (std::string& text : strings) pointers.push_back(text.data());
  pointers.push_back(nullptr);
  return pointers;
}

// The child leads a process group. posix_spawn cannot tie its life to ours.
pid_t start(const fs::path& python, const Scratch& scratch) {
  std::vector<std::string> words = {python, scratch.script()};
  std::vector<std::string> variables = bare_environment(python, scratch.lasting());
  const std::vector<char*> arguments = pointers_to(words);
  const std::vector<char*> environment = pointers_to(variables);
  const std::string output = scratch.output();
  const rlimit no_core{};
  const pid_t parent = getpid();
  const pid_t child = fork();
  if (child < 0)
    throw TargetError(fmt::format("cannot start {}: {}", python.string(), std::generic_category().message(errno)));
  if (child > 0) return child;

  setpgid(0, 0);
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  setrlimit(RLIMIT_CORE, &no_core);
  const int nothing = open("/dev/null", O_RDWR);
  dup2(nothing, STDIN_FILENO);
  dup2(nothing, STDERR_FILENO);
  dup2(open(output.c_str(), O_WRONLY | O_TRUNC), STDOUT_FILENO);
  if (getppid() == parent) execvpe(arguments.front(), arguments.data(), environment.data());
  _exit(kCannotExecute);
}

double seconds_of(const timeval& time) {
  return std::chrono::duration<double>(std::chrono::seconds(time.tv_sec) + std::chrono::microseconds(time.tv_usec))
      .count();
}

}  // namespace

BareRun run_bare(const fs::path& python, const std::string& script, const std::function<bool()>& give_up) {
  const Scratch scratch;
  write_file(scratch.script(), script);
  write_file(scratch.output(), "");
  const pid_t child = start(python, scratch);
  const auto limit = std::chrono::steady_clock::now() + kTimeLimit;
  int status = 0;
  rusage usage{};
  while (wait4(child, &status, WNOHANG, &usage) == 0) {
    if (give_up() || std::chrono::steady_clock::now() > limit) kill(-child, SIGKILL);
    std::this_thread::sleep_for(kPollInterval);
  }
  const int code = WIFEXITED(status) ? WEXITSTATUS(status) : -1;
  return {.diverges = code == 1 && ("\n" + read_file(scratch.output())).contains("\nDIVERGES"),
          .agrees = code == 0,
          .cpu_s = seconds_of(usage.ru_utime) + seconds_of(usage.ru_stime)};
}

}  // namespace stalemate
