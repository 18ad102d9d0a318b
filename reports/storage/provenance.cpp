#include "reports/storage/provenance.hpp"

#include <chrono>
#include <map>
#include <mutex>
#include <system_error>
#include <thread>

#include <fmt/format.h>
#include <sys/mman.h>

#include "corpus/storage/files.hpp"
#include "harness/os/descriptor.hpp"
#include "harness/os/process.hpp"
#include "reports/storage/own_files.hpp"

namespace stalemate {
namespace fs = std::filesystem;
namespace {

using namespace std::chrono_literals;

// It asks pip, conda and the drivers of devices, and any of them can hang.
constexpr auto kCollectEnvLimit = 2min;

// Empty if it fails, and then the draft asks its reader to run it.
std::string run_collect_env(const fs::path& python) {
  const Descriptor output(memfd_create("collect_env", MFD_CLOEXEC));
  const fs::path file = fmt::format("/proc/self/fd/{}", output.number());
  Environment variables = own_environment();
  variables["PYTHONSAFEPATH"] = "1";  // The working folder may hold a torch of its own.
  try {
    Process child({.words = {python, "-m", "torch.utils.collect_env"},
                   .environment = variables,
                   .output = file,
                   .errors = "/dev/null",
                   .group = Group::own,
                   .ends_with_thread = true});
    const auto limit = std::chrono::steady_clock::now() + kCollectEnvLimit;
    while (!child.poll() && std::chrono::steady_clock::now() < limit) std::this_thread::sleep_for(50ms);
    if (child.poll().value_or(Exit{}).code != 0) return "";
  } catch (const std::system_error&) {
    return "";
  }
  const std::string text = read_file(file);
  return text.substr(std::min(text.find("PyTorch version"), text.size()));
}

std::string environment_of(const fs::path& python) {
  static std::mutex mutex;
  static std::map<fs::path, std::string> collected;
  const std::scoped_lock lock(mutex);
  const auto [entry, is_new] = collected.try_emplace(python);
  if (is_new) entry->second = run_collect_env(python);
  return entry->second;
}

}  // namespace

void add_provenance(FindingReport& report, const Target& target) {
  for (const fs::path& file : target.models) {
    if (report.finding.model.starts_with(file.filename().string() + ":"))
      report.finding.model_id = checksum_of(fs::weakly_canonical(file).string());
  }
  report.finding.environment = environment_of(target.python);
}

}  // namespace stalemate
