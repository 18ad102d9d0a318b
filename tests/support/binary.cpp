#include "tests/support/binary.hpp"

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <cstdlib>
#include <system_error>
#include <thread>

#include <fcntl.h>
#include <spawn.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "corpus/files.hpp"

namespace stalemate {
namespace {

// Long enough for a first Inductor compile on a busy machine.
constexpr std::chrono::minutes kPatience{10};
constexpr std::chrono::milliseconds kPollInterval{50};
constexpr int kSignalExitBase = 128;

}  // namespace

ScratchFolder::ScratchFolder() {
  std::string name = std::filesystem::temp_directory_path() / "stalemate-test-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) throw std::system_error(errno, std::generic_category(), name);
  path_ = name;
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::string Completed::last_line() const {
  const std::string text = out.substr(0, out.find_last_not_of('\n') + 1);
  return text.substr(text.rfind('\n') + 1);
}

StalemateProcess::StalemateProcess(const std::vector<std::string>& arguments,
                                   const std::vector<std::string>& environment) {
  std::vector<std::string> words = {"env"};
  words.insert(words.end(), environment.begin(), environment.end());
  words.emplace_back(STALEMATE_BINARY);
  words.insert(words.end(), arguments.begin(), arguments.end());
  std::vector<char*> pointers(words.size() + 1);
  std::ranges::transform(words, pointers.begin(), [](std::string& word) { return word.data(); });

  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, (streams_ / "out").c_str(), O_WRONLY | O_CREAT, DEFFILEMODE);
  posix_spawn_file_actions_addopen(&files, STDERR_FILENO, (streams_ / "err").c_str(), O_WRONLY | O_CREAT, DEFFILEMODE);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
  const int error = posix_spawnp(&id_, pointers.front(), &files, &attributes, pointers.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
  if (error != 0) throw std::system_error(error, std::generic_category(), STALEMATE_BINARY);
}

StalemateProcess::~StalemateProcess() {
  if (id_ == 0) return;
  send(SIGKILL);
  waitpid(id_, nullptr, 0);
}

bool StalemateProcess::await_progress(std::string_view text) const {
  const auto deadline = std::chrono::steady_clock::now() + kPatience;
  while (true) {
    siginfo_t ended{};
    waitid(P_PID, static_cast<id_t>(id_), &ended, WEXITED | WNOHANG | WNOWAIT);
    if (read_file(streams_ / "err").contains(text)) return true;
    if (ended.si_pid != 0 || std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(kPollInterval);
  }
}

void StalemateProcess::send(int signal_number) const {
  if (id_ != 0) killpg(id_, signal_number);
}

Completed StalemateProcess::wait() {
  int status = 0;
  while (waitpid(id_, &status, 0) < 0) {
    if (errno != EINTR) throw std::system_error(errno, std::generic_category(), "waitpid");
  }
  id_ = 0;
  return {.exit_code = WIFSIGNALED(status) ? kSignalExitBase + WTERMSIG(status) : WEXITSTATUS(status),
          .out = read_file(streams_ / "out"),
          .err = read_file(streams_ / "err")};
}

Completed run_stalemate(const std::vector<std::string>& arguments, const std::vector<std::string>& environment) {
  return StalemateProcess(arguments, environment).wait();
}

}  // namespace stalemate
