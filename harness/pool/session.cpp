#include "harness/pool/session.hpp"

#include <cerrno>
#include <cstdlib>
#include <string>
#include <system_error>

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "corpus/errors.hpp"
#include "corpus/storage/embedded.hpp"
#include "corpus/storage/files.hpp"
#include "harness/os/folders.hpp"

namespace stalemate {
namespace fs = std::filesystem;
namespace {

constexpr const char* kPackage = "stalemate_worker";

fs::path make_folder() {
  std::error_code error;
  std::string name = fs::absolute(fs::temp_directory_path(error) / "stalemate-XXXXXX");
  if (!error && mkdtemp(name.data()) != nullptr) return name;
  throw TargetError(fmt::format("cannot create a temporary folder: {}. Set TMPDIR to one that is writable",
                                error ? error.message() : std::generic_category().message(errno)));
}

// A session locks its folder before it writes the package there.
void remove_abandoned_folders(const fs::path& temporary) {
  for (const fs::path& folder : entries_of(temporary)) {
    struct stat status{};
    const bool is_ours = folder.filename().native().starts_with("stalemate-") && lstat(folder.c_str(), &status) == 0 &&
                         S_ISDIR(status.st_mode) && status.st_uid == geteuid();
    if (!is_ours || !is_there(folder / kPackage)) continue;
    const Descriptor lock(open((folder / ".lock").c_str(), O_RDWR | O_CLOEXEC));
    if (lock.number() >= 0 && flock(lock.number(), LOCK_EX | LOCK_NB) == 0) discard(folder);
  }
}

Environment worker_environment(const fs::path& python, const fs::path& folder) {
  Environment variables = own_environment();
  // These change how Python itself runs. harness/worker/build.py removes the variables that the compiler would read.
  variables.erase("PYTHONSAFEPATH");
  variables.erase("PYTHONOPTIMIZE");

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
  return variables;
}

}  // namespace

Session::Session(const fs::path& python) : folder_(make_folder()) {
  try {
    in_use_.emplace(folder_ / ".lock").lock();
    remove_abandoned_folders(folder_.parent_path());
    for (const EmbeddedFile& file : worker_files()) write_file(folder_ / kPackage / file.name, file.text);
    launch(python.has_parent_path() ? fs::absolute(python) : python);
  } catch (...) {
    discard(folder_);
    throw;
  }
}

void Session::launch(const fs::path& python) {
  auto [our_channel, their_channel] = socket_pair();
  auto [our_lifeline, their_lifeline] = socket_pair();

  try {
    keeper_.emplace(Launch{.words = {python, folder_ / kPackage / "launch.py"},
                           .environment = worker_environment(python, folder_),
                           .output = log(),
                           // In the order in which harness/worker/__main__.py expects them.
                           .descriptors = {their_channel.number(), their_lifeline.number()},
                           .group = Group::own_session});
  } catch (const std::system_error& error) {
    throw TargetError(fmt::format("cannot run {}: {}. Give --python an interpreter that has PyTorch, or use --torch",
                                  python.string(), error.code().message()));
  }
  channel_ = Channel(std::move(our_channel));
  lifeline_ = std::move(our_lifeline);
}

Session::~Session() {
  lifeline_ = {};
  keeper_->wait();
  discard(folder_);  // If the interpreter was not Python, no keeper has run to remove it.
}

}  // namespace stalemate
