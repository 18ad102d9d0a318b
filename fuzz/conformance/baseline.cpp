#include "fuzz/conformance/baseline.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "corpus/errors.hpp"
#include "reports/storage/conformance_store.hpp"

namespace stalemate::conformance {
namespace {

// An abstention says nothing about the backend, so it is no step from or to anything but a failure.
bool is_worse(Grade now, Grade before) {
  return now != before && (now == Grade::fail || (now == Grade::unsupported && before == Grade::pass));
}

}  // namespace

Baseline::Baseline(const std::filesystem::path& path) : file_(path) {
  if (std::error_code ignored; std::filesystem::is_directory(path, ignored)) file_ /= kConformanceFile;
  for (const GradedCell& cell : load_conformance(file_).results) grades_[cell.name] = cell.status;
}

void Baseline::require_overlap(const std::vector<Cell>& cells) const {
  if (std::ranges::none_of(cells, [&](const Cell& cell) { return grades_.contains(cell.heading.name); })) {
    throw InputError(fmt::format("{} has none of the selected cells, so it cannot be their baseline", file_.string()));
  }
}

Change Baseline::change_of(const GradedCell& now) const {
  const auto before = grades_.find(now.name);
  if (before == grades_.end()) return Change::added;
  if (is_worse(now.status, before->second)) return Change::worse;
  return now.status != Grade::abstained && is_worse(before->second, now.status) ? Change::better : Change::same;
}

}  // namespace stalemate::conformance
