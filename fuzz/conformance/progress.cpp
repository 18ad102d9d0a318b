#include "fuzz/conformance/progress.hpp"

#include <algorithm>
#include <ctime>
#include <utility>

#include <fmt/format.h>

#include "corpus/errors.hpp"
#include "corpus/storage/files.hpp"
#include "reports/storage/conformance_store.hpp"
#include "reports/text/figures.hpp"

namespace stalemate::conformance {
namespace fs = std::filesystem;
namespace {

// What `kill -9` can cost. Saving the whole matrix takes a fraction of a second.
constexpr std::chrono::seconds kSavingInterval{10};
constexpr std::chrono::seconds kProgressInterval{15};

}  // namespace

Conformance load_or_start(const fs::path& file) {
  if (!fs::exists(file)) return {};
  try {
    return load_conformance(file);
  } catch (const InputError& error) {
    fmt::println(stderr, "Ignoring {}", error.what());
    return {};
  }
}

Progress::Progress(const Pool& pool, fs::path file, std::size_t total)
    : pool_(pool), file_(std::move(file)), total_(total), state_(load_or_start(file_)), cpu_mark_s_(cpu_s()) {
  state_.run.resumed = std::ssize(state_.results);
  if (state_.results.empty()) return;
  fmt::println(stderr, "Resuming: {} of {} cells have a grade. To start again, delete {}", grouped(state_.run.resumed),
               grouped(static_cast<std::int64_t>(total)), file_.string());
}

void Progress::add(std::vector<GradedCell> graded) {
  for (GradedCell& cell : graded) {
    cell.detail = scrubber_.text(cell.detail);
    cell.surprise = scrubber_.text(cell.surprise);
    state_.results.push_back(std::move(cell));
    unsaved_ = true;
  }
  if (unsaved_ && (!saved_at_ || Clock::now() - *saved_at_ >= kSavingInterval)) save();
  if (Clock::now() - shown_at_ < kProgressInterval) return;
  shown_at_ = Clock::now();
  fmt::println(stderr, "{} | {} of {} cells | {} failing", duration(state().run.elapsed_s),
               grouped(std::ssize(state_.results)), grouped(static_cast<std::int64_t>(total_)),
               grouped(std::ranges::count(state_.results, Grade::fail, &GradedCell::status)));
}

void Progress::save() {
  write_file(file_, conformance_document(state()));
  saved_at_ = Clock::now();
  unsaved_ = false;
}

const Conformance& Progress::state() {
  const double cpu_now_s = cpu_s();
  const Clock::time_point now = Clock::now();
  state_.run.cpu_s += cpu_now_s - std::exchange(cpu_mark_s_, cpu_now_s);
  state_.run.elapsed_s += std::chrono::duration<double>(now - std::exchange(clock_mark_, now)).count();
  return state_;
}

double Progress::cpu_s() const { return pool_.cpu_s() + static_cast<double>(std::clock()) / CLOCKS_PER_SEC; }

}  // namespace stalemate::conformance
