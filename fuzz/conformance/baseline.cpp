#include "fuzz/conformance/baseline.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "corpus/errors.hpp"
#include "harness/pool/availability.hpp"
#include "reports/storage/conformance_store.hpp"

namespace stalemate::conformance {

Baseline::Baseline(const std::filesystem::path& path) : file_(conformance_file_at(path)) {
  const Conformance earlier = load_conformance(file_);
  target_ = earlier.run.target;
  for (const GradedCell& cell : earlier.results) grades_[cell.name] = cell;
}

void Baseline::require_same_kernels(const TargetInfo& target) const {
  if (kernels_of(target) == kernels_of(target_)) return;
  throw InputError(fmt::format(
      "{} is of a run on {}, so it cannot be the baseline of one on {}. stalemate report sets two results side by side",
      file_.string(), kernels_of(target_), kernels_of(target)));
}

void Baseline::require_overlap(const std::vector<Cell>& cells) const {
  if (std::ranges::none_of(cells, [&](const Cell& cell) { return grades_.contains(cell.heading.name); })) {
    throw InputError(fmt::format("{} has none of the selected cells, so it cannot be their baseline", file_.string()));
  }
}

Change Baseline::change_of(const GradedCell& now) const {
  const auto before = grades_.find(now.name);
  return before == grades_.end() ? Change::added : change_between(before->second, now);
}

}  // namespace stalemate::conformance
