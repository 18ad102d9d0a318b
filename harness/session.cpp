#include "harness/session.hpp"

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <map>
#include <string>
#include <system_error>
#include <vector>

#include <fcntl.h>
#include <fmt/format.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "corpus/embedded.hpp"
#include "corpus/errors.hpp"
#include "corpus/files.hpp"

namespace stalemate {
namespace fs = std::filesystem;
namespace {

constexpr const char* kPackage = "stalemate_worker";
// Where harness/worker/__main__.py expects its sockets.
constexpr int kChannelDescriptor = 3;
constexpr int kLifelineDescriptor = 4;

// Each would make a call skip the compiler or its caches without saying so, or write where no one asked.
constexpr std::array kUnsetVariables = {"TORCHDYNAMO_DISABLE",
                                        "TORCH_COMPILE_DISABLE",
                                        "TORCHDYNAMO_SUPPRESS_ERRORS",
                                        "TORCHINDUCTOR_FORCE_DISABLE_CACHES",
                                        "TORCH_COMPILE_FORCE_DISABLE_CACHES",
                                        "TORCH_COMPILE_DEBUG",
                                        "TORCH_LOGS",
                                        "TORCH_TRACE",
                                        "PYTHONSAFEPATH"};

fs::path make_folder() {
  std::error_code error;
  std::string name = fs::absolute(fs::temp_directory_path(error) / "stalemate-XXXXXX");
  if (!error && mkdtemp(name.data()) != nullptr) return name;
  throw TargetError(fmt::format("cannot create a temporary folder: {}. Set TMPDIR to one that is writable",
                                error ? error.message() : std::generic_category().message(errno)));
}

std::vector<std::string> worker_environment(const fs::path& python, const fs::path& folder) {
  std::map<std::string, std::string> variables;
  for (char* const* entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    const std::size_t equals = text.find('=');
    if (equals != std::string_view::npos) variables.emplace(text.substr(0, equals), text.substr(equals + 1));
  }
  for (const char* name : kUnsetVariables) variables.erase(name);

  // An environment may bring its own g++ and openssl, for a machine that has none.
  if (python.has_parent_path()) {
    std::string& path = variables["PATH"];
    path += (path.empty() ? "" : ":") + python.parent_path().string();
  }
  variables["TMPDIR"] = folder;
  variables["TORCHINDUCTOR_CACHE_DIR"] = folder / "inductor";
  variables["PYTHONHASHSEED"] = "0";
  variables["PYTHONUNBUFFERED"] = "1";
  variables.try_emplace("SYMPY_CACHE_SIZE", "10000");  // One large kernel overflows the usual 1000.
  // A job has one core. Where a knob asks for more threads, the idle ones must sleep and not spin.
  variables["TORCHINDUCTOR_COMPILE_THREADS"] = "1";
  variables["OMP_NUM_THREADS"] = "1";
  variables["OPENBLAS_NUM_THREADS"] = "1";
  variables["OMP_WAIT_POLICY"] = "passive";
  variables["OMP_STACKSIZE"] = "2M";  // Stacks count against a job's allocation limit, and a host may have many cores.
  variables["KMP_BLOCKTIME"] = "0";

  std::vector<std::string> entries;
  entries.reserve(variables.size());
  for (const auto& [name, value] : variables) entries.push_back(fmt::format("{}={}", name, value));
  return entries;
}

std::vector<char*> null_terminated(std::vector<std::string>& words) {
  std::vector<char*> pointers;
  pointers.reserve(words.size() + 1);
  for (std::string& word : words) pointers.push_back(word.data());
  pointers.push_back(nullptr);
  return pointers;
}

// A copy that moving another descriptor into its place cannot overwrite.
Descriptor out_of_the_way(const Descriptor& descriptor) {
  return Descriptor(fcntl(descriptor.number(), F_DUPFD_CLOEXEC, kLifelineDescriptor + 1));
}

// Makes a process the leader of a new session, with every signal as a new program expects it.
void detach(posix_spawnattr_t& attributes) {
  sigset_t signals;
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);
  sigfillset(&signals);
  posix_spawnattr_setsigdefault(&attributes, &signals);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
}

}  // namespace

Session::Session(const fs::path& python) : folder_(make_folder()) {
  try {
    for (const EmbeddedFile& file : worker_files()) write_file(folder_ / kPackage / file.name, file.text);
    launch(python.has_parent_path() ? fs::absolute(python) : python);
  } catch (...) {
    std::error_code ignored;
    fs::remove_all(folder_, ignored);
    throw;
  }
}

void Session::launch(const fs::path& python) {
  auto [our_channel, their_channel] = socket_pair();
  auto [our_lifeline, their_lifeline] = socket_pair();
  their_channel = out_of_the_way(their_channel);
  their_lifeline = out_of_the_way(their_lifeline);

  // The worker moves to its folder itself, from where Python finds the package.
  const std::string bootstrap = fmt::format(
      "import os, runpy, sys; os.chdir(sys.argv[1]); sys.path[0] = sys.argv[1]; "
      "runpy.run_module('{}', run_name='__main__')",
      kPackage);
  std::vector<std::string> command = {python, "-c", bootstrap, folder_};
  std::vector<std::string> environment = worker_environment(python, folder_);
  const fs::path output = log();

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, their_channel.number(), kChannelDescriptor);
  posix_spawn_file_actions_adddup2(&actions, their_lifeline.number(), kLifelineDescriptor);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, output.c_str(), O_WRONLY | O_CREAT | O_APPEND, 0600);
  posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  detach(attributes);
  const int error = posix_spawnp(&keeper_pid_, python.c_str(), &actions, &attributes, null_terminated(command).data(),
                                 null_terminated(environment).data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) {
    throw TargetError(fmt::format("cannot run {}: {}. Give --python an interpreter that has PyTorch, or use --torch",
                                  python.string(), std::generic_category().message(error)));
  }
  channel_ = Channel(std::move(our_channel));
  lifeline_ = std::move(our_lifeline);
}

Session::~Session() {
  lifeline_ = {};
  while (waitpid(keeper_pid_, nullptr, 0) < 0 && errno == EINTR) {
  }
  std::error_code ignored;
  fs::remove_all(folder_, ignored);  // What is no Python at all has left it.
}

}  // namespace stalemate
