#include "fuzz/conformance/conform.hpp"

#include <algorithm>
#include <chrono>
#include <ctime>
#include <map>
#include <ranges>
#include <utility>

#include <boost/crc.hpp>
#include <fmt/format.h>

#include "corpus/codec.hpp"
#include "corpus/errors.hpp"
#include "corpus/files.hpp"
#include "fuzz/conformance/assembly.hpp"
#include "reports/conformance_store.hpp"
#include "reports/figures.hpp"
#include "reports/scrubber.hpp"

namespace stalemate::conformance {
namespace fs = std::filesystem;
namespace {

using Clock = std::chrono::steady_clock;

// What `kill -9` can cost. Saving the whole matrix takes a fraction of a second.
constexpr std::chrono::seconds kSavingInterval{10};
constexpr std::chrono::seconds kProgressInterval{15};

Case case_of(const Cell& cell, const RunOptions& options) {
  Case subject = assemble({&cell}).value().subject;
  subject.options = options.applied_to(subject.options);
  return subject;
}

// It is named after all that the grades depend on, so only the same run resumes from it.
fs::path progress_file(const TargetInfo& info, const std::vector<Cell>& cells, const ConformOptions& options) {
  std::string identity = fmt::format("{} {} {} {} {}", options.target.python.string(), info.torch_version,
                                     info.compiler, options.target.device, std::to_underlying(options.run.executor));
  for (const fs::path& file : options.target.imports) identity += read_file(file);
  for (const Cell& cell : cells)
    identity += fmt::format("{} {}", cell.heading.name, fingerprint(case_of(cell, options.run)));
  boost::crc_32_type checksum;
  checksum.process_bytes(identity.data(), identity.size());
  return options.folder / fmt::format(".progress-{:08x}", checksum.checksum());
}

// A file that cannot be read is no reason to stop: all that it held can be had again.
Conformance load_or_start(const fs::path& file) {
  if (!fs::exists(file)) return {};
  try {
    return load_conformance(file);
  } catch (const InputError& error) {
    fmt::println(stderr, "Ignoring {}", error.what());
    return {};
  }
}

// The grades so far and what they cost, on disk as well.
class Progress {
 public:
  Progress(const Pool& pool, fs::path file, std::size_t total)
      : pool_(pool), file_(std::move(file)), total_(total), state_(load_or_start(file_)), cpu_mark_s_(cpu_s()) {
    state_.run.resumed = std::ssize(state_.results);
    if (state_.results.empty()) return;
    fmt::println(stderr, "Resuming: {} of {} cells have a grade. To start again, delete {}",
                 grouped(state_.run.resumed), grouped(static_cast<std::int64_t>(total)), file_.string());
  }

  void add(std::vector<GradedCell> graded) {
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

  void save() {
    write_file(file_, conformance_document(state()));
    saved_at_ = Clock::now();
    unsaved_ = false;
  }

  void discard() const { fs::remove(file_); }

  [[nodiscard]] std::size_t graded() const { return state_.results.size(); }

  const Conformance& state() {
    const double cpu_now_s = cpu_s();
    const Clock::time_point now = Clock::now();
    state_.run.cpu_s += cpu_now_s - std::exchange(cpu_mark_s_, cpu_now_s);
    state_.run.elapsed_s += std::chrono::duration<double>(now - std::exchange(clock_mark_, now)).count();
    return state_;
  }

 private:
  [[nodiscard]] double cpu_s() const { return pool_.cpu_s() + static_cast<double>(std::clock()) / CLOCKS_PER_SEC; }

  const Pool& pool_;
  fs::path file_;
  std::size_t total_;
  Conformance state_;
  Scrubber scrubber_;
  double cpu_mark_s_;
  Clock::time_point clock_mark_ = Clock::now();
  Clock::time_point shown_at_ = Clock::now();
  std::optional<Clock::time_point> saved_at_;
  bool unsaved_ = false;
};

std::map<std::string, GradedCell> by_name(const std::vector<GradedCell>& results) {
  std::map<std::string, GradedCell> named;
  for (const GradedCell& cell : results) named.emplace(cell.name, cell);
  return named;
}

std::string case_file_of(std::string name) {
  std::ranges::replace(name, '/', '-');
  return fmt::format("{}/{}.json", kFailingCases, name);
}

// Takes away the cases of the folder's last run, and no other file.
void remove_earlier_cases(const fs::path& folder) {
  for (const GradedCell& cell : load_or_start(folder / kConformanceFile).results) {
    if (cell.status == Grade::fail) fs::remove(folder / case_file_of(cell.name));
  }
}

Conformance conclude(Conformance state, const std::vector<Cell>& cells, const ConformOptions& options) {
  remove_earlier_cases(options.folder);
  auto grades = by_name(std::exchange(state.results, {}));
  for (const Cell& cell : cells) {
    GradedCell& graded = state.results.emplace_back(std::move(grades.at(cell.heading.name)));
    if (options.baseline) graded.change = options.baseline->change_of(graded);
    if (graded.status != Grade::fail) continue;
    graded.case_file = case_file_of(graded.name);
    write_file(options.folder / graded.case_file, print_case(case_of(cell, options.run)));
  }
  save_conformance(options.folder, state);
  return state;
}

}  // namespace

std::optional<Conformance> conform(Pool& pool, const std::vector<Cell>& cells, const ConformOptions& options,
                                   const std::function<bool(std::size_t)>& should_stop) {
  Progress progress(pool, progress_file(pool.info(), cells, options), cells.size());
  const auto resumed = by_name(progress.state().results);
  Batch pending;
  for (const Cell& cell : cells) {
    if (!resumed.contains(cell.heading.name)) pending.push_back(&cell);
  }
  try {
    run_cells(pool, pending, options.run, [&](std::vector<GradedCell> graded) {
      progress.add(std::move(graded));
      return !should_stop(progress.graded());
    });
  } catch (const TargetError&) {
    progress.save();
    throw;
  }
  progress.save();
  if (progress.graded() < cells.size()) return std::nullopt;

  Conformance state = progress.state();
  const CompileOptions compiled = options.run.applied_to({});
  state.run.path = name_of(compiled.path);
  state.run.backend = delivery_of(compiled.path).has_backend ? compiled.backend : "";
  state.run.target = pool.info();
  Conformance whole = conclude(std::move(state), cells, options);
  progress.discard();
  return whole;
}

}  // namespace stalemate::conformance
