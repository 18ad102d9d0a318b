#include "fuzz/conformance/baseline.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "corpus/errors.hpp"
#include "reports/storage/conformance_store.hpp"

namespace stalemate::conformance {
namespace {

// A baseline accepts one failure of a cell, and not another in its place. A cell that fails only beside others was
// right alone, so it must keep its verdict too.
bool is_worse(const GradedCell& now, const GradedCell& before) {
  if (now.status == Grade::pass) return false;
  if (before.status == Grade::pass || (before.together && !now.together)) return true;
  return now.status == Grade::fail && (before.status != Grade::fail || (before.kind && before.kind != now.kind));
}

}  // namespace

Baseline::Baseline(const std::filesystem::path& path) : file_(path) {
  if (std::error_code ignored; std::filesystem::is_directory(path, ignored)) file_ /= kConformanceFile;
  for (const GradedCell& cell : load_conformance(file_).results) grades_[cell.name] = cell;
}

void Baseline::require_overlap(const std::vector<Cell>& cells) const {
  if (std::ranges::none_of(cells, [&](const Cell& cell) { return grades_.contains(cell.heading.name); })) {
    throw InputError(fmt::format("{} has none of the selected cells, so it cannot be their baseline", file_.string()));
  }
}

Change Baseline::change_of(const GradedCell& now) const {
  const auto before = grades_.find(now.name);
  if (before == grades_.end()) return Change::added;
  if (is_worse(now, before->second)) return Change::worse;
  const bool has_improved =
      now.status == Grade::pass || (now.status == Grade::unsupported && before->second.status == Grade::fail);
  return has_improved && now.status != before->second.status ? Change::better : Change::same;
}

}  // namespace stalemate::conformance
