// The grades so far and what they cost: on disk, to resume from, and now and then on standard error.
#pragma once

#include <chrono>
#include <filesystem>
#include <optional>
#include <vector>

#include "harness/pool/pool.hpp"
#include "reports/text/conformance.hpp"
#include "reports/text/scrubber.hpp"

namespace stalemate::conformance {

// A file that cannot be read is no reason to stop: all that it held can be had again.
Conformance load_or_start(const std::filesystem::path& file);

class Progress {
 public:
  // Resumes from the file, if there is one. `total` counts the cells of the whole run.
  Progress(const Pool& pool, std::filesystem::path file, std::size_t total);

  void add(std::vector<GradedCell> graded);
  void save();
  void discard() const { std::filesystem::remove(file_); }

  [[nodiscard]] std::size_t graded() const { return state_.results.size(); }

  // With its times brought up to date.
  const Conformance& state();

 private:
  using Clock = std::chrono::steady_clock;

  [[nodiscard]] double cpu_s() const;

  const Pool& pool_;
  std::filesystem::path file_;
  std::size_t total_;
  Conformance state_;
  Scrubber scrubber_;
  double cpu_mark_s_;
  Clock::time_point clock_mark_ = Clock::now();
  Clock::time_point shown_at_ = Clock::now();
  std::optional<Clock::time_point> saved_at_;
  bool unsaved_ = false;
};

}  // namespace stalemate::conformance
