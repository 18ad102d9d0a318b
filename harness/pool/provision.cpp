#include "harness/pool/provision.hpp"

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>
#include <regex>
#include <string>
#include <system_error>
#include <vector>

#include <fmt/format.h>
#include <sys/mman.h>

#include "corpus/errors.hpp"
#include "corpus/storage/expectations.hpp"
#include "corpus/storage/files.hpp"
#include "harness/os/descriptor.hpp"
#include "harness/os/file_lock.hpp"
#include "harness/os/folders.hpp"
#include "harness/os/process.hpp"

namespace stalemate {
namespace fs = std::filesystem;
namespace {

constexpr std::string_view kPrefix = "torch-";
// Triton has an environment of its own, so that asking for it once does not change what later campaigns test.
constexpr std::string_view kWithTriton = "-triton";

constexpr std::string_view kFirstWithCompiler = "2.0";

// Written last. An environment without it was interrupted, and is made again.
constexpr std::string_view kCompleteMarker = ".stalemate-complete";

// In order of preference. Line coverage needs Python 3.12, and torch.compile is slow to support the newest Python.
constexpr std::array kPythons = {"python=3.13", "python=3.12", "python"};

// Earlier releases are built for Pythons on which their compiler refuses to run. All of them compile on this one.
constexpr std::string_view kFirstOnNewPythons = "2.6";
constexpr std::array kPythonsForEarlyReleases = {"python=3.10", "python=3.11", "python"};

// Enough of the installer's output to show why it failed.
constexpr std::size_t kLogTailBytes = 1200;

// Such as "2.14", which stands for its newest release.
bool is_series(std::string_view version) { return std::ranges::count(version, '.') < 2; }

bool is_older(const std::string& left, const std::string& right) { return std::is_lt(compare_versions(left, right)); }

// The default release, and those that are installed already.
std::vector<std::string> releases_at_hand() {
  std::vector<std::string> releases = {std::string(kNewestTorch)};
  for (const fs::path& prefix : entries_of(cache_folder() / "envs")) {
    const std::string name = prefix.filename();
    if (name.starts_with(kPrefix) && is_there(prefix / kCompleteMarker))
      releases.push_back(name.substr(kPrefix.size()));
  }
  std::erase_if(releases, std::not_fn(is_release));
  return releases;
}

// The newest release of a series that is at hand. Otherwise the version as it was given.
std::string release_at_hand(std::string_view version) {
  std::vector<std::string> releases = releases_at_hand();
  std::erase_if(releases,
                [series = fmt::format("{}.", version)](const auto& each) { return !each.starts_with(series); });
  if (releases.empty()) return std::string(version);
  return std::ranges::max(releases, is_older);
}

fs::path find_installer() {
  for (const char* name : {"micromamba", "mamba", "conda"}) {
    if (const auto installer = find_on_path(name)) return *installer;
  }
  throw TargetError(
      "installing PyTorch needs micromamba, mamba or conda, and none is on PATH. Install one "
      "(https://mamba.readthedocs.io), or name an interpreter that has PyTorch with --python");
}

std::vector<std::string> create_command(const fs::path& installer, const fs::path& prefix, std::string_view version,
                                        const char* python) {
  std::vector<std::string> command = {
      installer, "create", "--yes", "--quiet", "--prefix", prefix, "--channel", "conda-forge", "--override-channels"};
  command.insert(command.end(),
                 {fmt::format("pytorch={}{}=cpu*", version, is_series(version) ? ".*" : ""), "numpy", python});
  if (prefix.native().ends_with(kWithTriton)) command.emplace_back("triton");
  // Inductor runs both of these programs.
  if (std::getenv("CXX") == nullptr && !find_on_path("g++")) command.emplace_back("gxx");
  if (!find_on_path("openssl")) command.emplace_back("openssl");
  return command;
}

// Whether the command succeeded. It shares the lock, so that an installer which outlives us still keeps others out.
bool run_installer(const std::vector<std::string>& command, const fs::path& log, const FileLock& lock) {
  try {
    const Exit exit = Process({.words = command, .output = log, .descriptors = {lock.descriptor()}}).wait();
    if (exit.signal != 0) throw TargetError(fmt::format("{} was interrupted", command.front()));
    return exit.code == 0;
  } catch (const std::system_error& error) {
    throw TargetError(fmt::format("cannot run {}: {}", command.front(), error.code().message()));
  }
}

void create_environment(const fs::path& prefix, std::string_view version, const FileLock& lock) {
  const fs::path installer = find_installer();
  const fs::path log = prefix.native() + ".log";
  fmt::println(stderr, "Installing PyTorch {} from conda-forge into {}", version, prefix.string());
  fs::remove(log);
  for (const char* python :
       is_older(std::string(version), std::string(kFirstOnNewPythons)) ? kPythonsForEarlyReleases : kPythons) {
    fs::remove_all(prefix);
    if (run_installer(create_command(installer, prefix, version, python), log, lock)) {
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

std::vector<std::string> installable_releases() {
  const Descriptor output(memfd_create("releases", MFD_CLOEXEC));
  const fs::path file = fmt::format("/proc/self/fd/{}", output.number());
  const Exit exit = Process({.words = {find_installer(), "search", "--json", "--channel", "conda-forge",
                                       "--override-channels", "pytorch=*=cpu*"},
                             .output = file,
                             .errors = "/dev/null"})
                        .wait();
  if (exit.code != 0) throw TargetError("cannot list conda-forge's builds of PyTorch. Name versions with --torch");

  // The installers nest their answers differently, and agree on this field.
  static const std::regex field(R"re("version":\s*"(\d+\.\d+\.\d+)")re");
  const std::string listing = read_file(file);
  std::vector<std::string> releases = releases_at_hand();
  releases.insert(releases.end(), std::sregex_token_iterator(listing.begin(), listing.end(), field, 1), {});
  std::erase_if(releases, [](const std::string& each) { return is_older(each, std::string(kFirstWithCompiler)); });
  std::ranges::sort(releases, is_older);
  releases.erase(std::ranges::unique(releases).begin(), releases.end());
  return releases;
}

fs::path provision_torch(std::string_view wanted, bool with_triton) {
  if (!is_release(wanted)) {
    throw InputError(fmt::format("{:?} is not a PyTorch version such as {}", wanted, kNewestTorch));
  }
  const std::string version = release_at_hand(wanted);
  const fs::path prefix =
      cache_folder() / "envs" / fmt::format("{}{}{}", kPrefix, version, with_triton ? kWithTriton : "");
  fs::path python = prefix / "bin" / "python";
  const auto is_complete = [&] { return fs::exists(prefix / kCompleteMarker) && fs::exists(python); };
  try {
    if (is_complete()) return python;
    FileLock lock(prefix.native() + ".lock");
    if (!lock.try_lock()) {
      fmt::println(stderr, "Waiting for another process to install PyTorch {}", version);
      lock.lock();
    }
    if (!is_complete()) create_environment(prefix, version, lock);
  } catch (const std::system_error& error) {
    throw TargetError(fmt::format("cannot create {}: {}", prefix.string(), error.code().message()));
  }
  return python;
}

}  // namespace stalemate
