#include "harness/os/process.hpp"

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <ranges>
#include <system_error>

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

namespace stalemate {
namespace fs = std::filesystem;
namespace {

constexpr int kFirstPassedDescriptor = STDERR_FILENO + 1;

double cpu_s_of(const rusage& usage) {
  return static_cast<double>(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
         (1e-6 * static_cast<double>(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec));
}

double used_cpu_s(int who) {
  rusage usage{};
  getrusage(who, &usage);
  return cpu_s_of(usage);
}

std::vector<char*> null_terminated(std::vector<std::string>& words) {
  std::vector<char*> pointers;
  for (std::string& word : words) pointers.push_back(word.data());
  pointers.push_back(nullptr);
  return pointers;
}

// What follows runs between fork and exec, where nothing may allocate. posix_spawn cannot tie a child's life to ours.

bool redirect(int stream, const char* file, int flags) {
  const int opened = open(file, flags, DEFFILEMODE);
  return opened == stream || (opened >= 0 && dup2(opened, stream) >= 0 && close(opened) == 0);
}

// `report` is moved out of the way too.
bool arrange_descriptors(Launch& launch, int& report) {
  const int first_free = kFirstPassedDescriptor + static_cast<int>(launch.descriptors.size());
  report = fcntl(report, F_DUPFD_CLOEXEC, first_free);
  for (int& passed : launch.descriptors) passed = fcntl(passed, F_DUPFD_CLOEXEC, first_free);
  for (int place = kFirstPassedDescriptor; const int passed : launch.descriptors) {
    if (dup2(passed, place++) < 0) return false;
  }
  constexpr int kAppend = O_WRONLY | O_CREAT | O_APPEND;
  return redirect(STDIN_FILENO, "/dev/null", O_RDONLY) && redirect(STDOUT_FILENO, launch.output.c_str(), kAppend) &&
         (launch.errors.empty() ? dup2(STDOUT_FILENO, STDERR_FILENO) >= 0
                                : redirect(STDERR_FILENO, launch.errors.c_str(), kAppend));
}

void join_group(Group group) {
  if (group == Group::own) setpgid(0, 0);
  if (group != Group::own_session) return;
  setsid();
  for (int number = 1; number < NSIG; ++number) std::signal(number, SIG_DFL);
  sigset_t none;
  sigemptyset(&none);
  pthread_sigmask(SIG_SETMASK, &none, nullptr);
}

// Whether the child may go on to exec.
bool prepare_child(Launch& launch, pid_t parent, int& report) {
  join_group(launch.group);
  if (launch.ends_with_thread && (prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || getppid() != parent)) return false;
  const rlimit no_core{};
  setrlimit(RLIMIT_CORE, &no_core);
  return arrange_descriptors(launch, report);
}

}  // namespace

Environment own_environment() {
  Environment variables;
  for (char* const* entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    const std::size_t equals = text.find('=');
    if (equals != std::string_view::npos) variables.emplace(text.substr(0, equals), text.substr(equals + 1));
  }
  return variables;
}

std::optional<fs::path> find_on_path(std::string_view program) {
  const char* folders = std::getenv("PATH");
  for (const auto folder : std::views::split(std::string_view(folders == nullptr ? "/bin:/usr/bin" : folders), ':')) {
    fs::path file = fs::path(std::string_view(folder)) / program;
    std::error_code ignored;
    if (!folder.empty() && access(file.c_str(), X_OK) == 0 && !fs::is_directory(file, ignored)) return file;
  }
  return std::nullopt;
}

Process::Process(Launch launch) : leads_group_(launch.group != Group::ours) {
  const std::string& name = launch.words.front();
  const std::optional<fs::path> program = name.contains('/') ? fs::path(name) : find_on_path(name);
  if (!program) throw std::system_error(ENOENT, std::generic_category(), name);
  std::vector<std::string> entries;
  for (const auto& [variable, value] : launch.environment) entries.push_back(fmt::format("{}={}", variable, value));
  const std::vector<char*> arguments = null_terminated(launch.words);
  const std::vector<char*> environment = null_terminated(entries);

  // The child sends its errno through this, or closes it by a successful exec.
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) throw std::system_error(errno, std::generic_category(), name);
  auto [listener, report] = ends;
  const pid_t parent = getpid();
  id_ = fork();
  if (id_ == 0) {
    if (prepare_child(launch, parent, report)) execve(program->c_str(), arguments.data(), environment.data());
    const int cause = errno;
    std::ignore = write(report, &cause, sizeof cause);
    _exit(EXIT_FAILURE);
  }
  int cause = id_ < 0 ? errno : 0;
  close(report);
  while (read(listener, &cause, sizeof cause) < 0 && errno == EINTR) {
  }
  close(listener);
  if (cause == 0) return;
  if (id_ > 0) wait();
  throw std::system_error(cause, std::generic_category(), name);
}

Process::~Process() {
  send(SIGKILL);
  wait();
}

void Process::send(int signal_number) const {
  if (!exit_) kill(leads_group_ ? -id_ : id_, signal_number);
}

std::optional<Exit> Process::poll() {
  if (!exit_) reap(WNOHANG);
  return exit_;
}

Exit Process::wait() {
  while (!exit_) reap(0);
  return *exit_;
}

void Process::reap(int options) {
  int status = 0;
  rusage usage{};
  const pid_t ended = wait4(id_, &status, options, &usage);
  if (ended > 0) {
    exit_ = {.code = WIFEXITED(status) ? WEXITSTATUS(status) : -1,
             .signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0,
             .cpu_s = cpu_s_of(usage)};
  } else if (ended < 0 && errno != EINTR) {
    exit_ = Exit();  // Where SIGCHLD is ignored, the kernel keeps no status.
  }
}

double own_cpu_s() { return used_cpu_s(RUSAGE_SELF); }
double children_cpu_s() { return used_cpu_s(RUSAGE_CHILDREN); }

}  // namespace stalemate
