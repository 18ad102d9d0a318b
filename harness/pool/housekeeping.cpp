#include "harness/pool/housekeeping.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <chrono>
#include <cstdlib>
#include <string_view>
#include <system_error>
#include <vector>

#include <fmt/format.h>
#include <sys/stat.h>

#include "corpus/errors.hpp"
#include "harness/os/file_lock.hpp"
#include "harness/os/folders.hpp"

namespace stalemate {
namespace fs = std::filesystem;
using namespace std::chrono_literals;
namespace {

using Clock = std::chrono::system_clock;

constexpr double kGiB = 1U << 30U;
// A long campaign on each of two PyTorch versions fits, with a header for each set of flags.
constexpr double kUsualCapGiB = 4;
constexpr double kLargestCapGiB = 1e6;

// Longer than any job or reproducer may run, so nothing that is older can still be in use.
constexpr auto kLongestUse = 15min;

// More than the cores of a machine write between two checks.
constexpr std::uintmax_t kLeastRoom = std::uintmax_t{32} << 20U;

constexpr std::array<std::string_view, 2> kFullDiskMessages = {"No space left on device", "Disk quota exceeded"};

struct Entry {
  fs::path path;
  fs::path lock;  // Held by whoever makes the entry, or needs it to stay.
  std::uintmax_t bytes = 0;
  Clock::time_point used;
};

Clock::time_point modified(const fs::path& path) {
  struct stat status{};
  return Clock::from_time_t(lstat(path.c_str(), &status) == 0 ? status.st_mtime : 0);
}

bool is_idle(Clock::time_point used) { return Clock::now() - used > kLongestUse; }

std::uintmax_t bytes_in(const fs::path& path) {
  std::error_code error;
  const std::uintmax_t size = fs::file_size(path, error);
  if (!error) return size;
  std::uintmax_t bytes = 0;
  if (fs::is_symlink(path, error)) return bytes;
  for (const fs::path& inner : entries_of(path)) bytes += bytes_in(inner);
  return bytes;
}

// See WarmStore in harness/worker/toolchain.py, which touches an entry's folder at each use.
void add_warm_entries(const fs::path& warm, std::vector<Entry>& entries) {
  for (const fs::path& path : entries_of(warm)) {
    if (path.extension() == ".lock") continue;
    entries.push_back({.path = path, .lock = path.native() + ".lock", .bytes = bytes_in(path), .used = modified(path)});
  }
}

// The folder is the reproducers' TMPDIR. Inductor's own folder in it lasts, and all else belongs to one run.
void add_reproducer_headers(const fs::path& reproducers, std::vector<Entry>& entries) {
  for (const fs::path& path : entries_of(reproducers)) {
    if (path.filename().native().starts_with("torchinductor_")) {
      for (const fs::path& file : entries_of(path / "precompiled_headers")) {
        if (file.extension() == ".h" || file.filename() == "locks") continue;
        entries.push_back(
            {.path = file, .lock = reproducers / ".lock", .bytes = bytes_in(file), .used = modified(file)});
      }
    } else if (path.filename() != ".lock" && is_idle(modified(path))) {
      discard(path);
    }
  }
}

bool evict(const Entry& entry) {
  try {
    FileLock lock(entry.lock);
    if (!lock.try_lock() || !is_idle(modified(entry.path))) return false;
    discard(entry.path / "result");  // Without it, what a kill leaves of a warm entry counts for nothing.
    discard(entry.path);
    return true;
  } catch (const std::system_error&) {
    return false;
  }
}

void require_room_in(const fs::path& folder, std::string_view variable) {
  std::error_code error;
  const fs::space_info space = fs::space(folder, error);
  if (error || space.capacity == 0 || space.available >= kLeastRoom) return;
  throw InputError(fmt::format("the disk that holds {} is full, with {} MB left. Free some space, or set {}",
                               folder.string(), space.available >> 20U, variable));
}

void require_no_full_disk_in(std::string_view message) {
  for (const std::string_view cause : kFullDiskMessages) {
    if (!message.contains(cause)) continue;
    throw InputError(
        fmt::format("PyTorch could not write a file: {}. Free some space, or set TMPDIR and STALEMATE_CACHE", cause));
  }
}

}  // namespace

std::uintmax_t cache_cap() {
  const char* const variable = std::getenv("STALEMATE_CACHE_GB");
  const std::string_view text = variable == nullptr ? "" : variable;
  double cap = kUsualCapGiB;
  const auto [rest, error] = std::from_chars(text.data(), text.data() + text.size(), cap);
  const bool fits = error == std::errc() && rest == text.data() + text.size() && cap >= 0 && cap <= kLargestCapGiB;
  if (!text.empty() && !fits) throw InputError(fmt::format("STALEMATE_CACHE_GB is {:?}, not a size such as 2.5", text));
  return static_cast<std::uintmax_t>(cap * kGiB);
}

void prune_cache(const fs::path& cache, std::uintmax_t cap) {
  std::vector<Entry> entries;
  add_warm_entries(cache / "warm", entries);
  add_warm_entries(cache / "catalogues", entries);
  add_reproducer_headers(cache / "reproducers", entries);
  std::uintmax_t total = 0;
  for (const Entry& entry : entries) total += entry.bytes;
  std::ranges::sort(entries, {}, &Entry::used);
  for (const Entry& entry : entries) {
    if (total > cap && evict(entry)) total -= entry.bytes;
  }
}

void require_room() {
  std::error_code ignored;
  require_room_in(fs::temp_directory_path(ignored), "TMPDIR");
  require_room_in(cache_folder(), "STALEMATE_CACHE");
}

void require_room_was_left(const Observation& observation) {
  for (const StepObservation& step : observation.steps) {
    if (step.error) require_no_full_disk_in(step.error->message);
  }
  if (const auto* raised = std::get_if<RaisedError>(&observation.ending)) require_no_full_disk_in(raised->message);
  if (const auto* crashed = std::get_if<Crashed>(&observation.ending)) require_no_full_disk_in(crashed->output);
}

}  // namespace stalemate
