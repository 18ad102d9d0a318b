#include "fuzz/versions/version_matrix.hpp"

#include <algorithm>
#include <ranges>

#include <fmt/format.h>

#include "reports/text/escaping.hpp"

namespace stalemate {
namespace {

std::string cell_of(const Replayed& result) {
  if (result.outcome == Outcome::skipped) return std::string(label_of(result));
  const std::string_view seen = result.kind ? name_of(*result.kind) : "agrees";
  if (result.outcome == Outcome::as_expected) return std::string(seen);
  return fmt::format("{} ({})", seen, label_of(result));
}

// The file comes last, so that one long path does not push the cells off the screen.
std::string table_of(std::span<const VersionColumn> columns) {
  const std::vector<Replayed>& first = columns.front().results;
  std::vector<std::string> rows(first.size() + 1);
  for (const VersionColumn& column : columns) {
    std::vector<std::string> cells = {column.label};
    for (const Replayed& result : column.results) cells.push_back(cell_of(result));
    const std::size_t width = std::ranges::max(cells, {}, &std::string::size).size();
    for (std::size_t row = 0; row < rows.size(); ++row) rows[row] += fmt::format("{:<{}}  ", cells[row], width);
  }
  std::string text;
  for (std::size_t row = 0; row < rows.size(); ++row) {
    text += fmt::format("{}{}\n", rows[row], row == 0 ? "case" : one_line(first[row - 1].file));
  }
  return text;
}

std::string details_of(std::span<const VersionColumn> columns) {
  std::string text;
  for (const VersionColumn& column : columns) {
    for (const Replayed& result : column.results) {
      if (result.outcome != Outcome::as_expected) text += fmt::format("{}: {}\n", column.label, line_of(result));
    }
  }
  return text.empty() ? "" : "\n" + text;
}

std::string describe_upgrade(const Upgrade& upgrade) {
  std::string text = fmt::format("\nFrom {} to {}: {} gained, {} lost", upgrade.from, upgrade.to, upgrade.gained.size(),
                                 upgrade.lost.size());
  text += upgrade.changed.empty() ? "\n" : fmt::format(", {} changed\n", upgrade.changed.size());
  const auto list = [&](std::string_view word, const std::vector<std::string>& files) {
    for (const std::string& file : files) text += fmt::format("  {:<9}{}\n", word, one_line(file));
  };
  list("gained", upgrade.gained);
  list("lost", upgrade.lost);
  list("changed", upgrade.changed);
  return text;
}

Upgrade upgrade_between(const VersionColumn& from, const VersionColumn& to) {
  Upgrade upgrade{.from = from.label, .to = to.label};
  for (const auto& [before, after] : std::views::zip(from.results, to.results)) {
    if (before.outcome == Outcome::skipped || after.outcome == Outcome::skipped || before.kind == after.kind) continue;
    if (before.kind && after.kind) {
      upgrade.changed.push_back(before.file);
    } else {
      (after.kind ? upgrade.lost : upgrade.gained).push_back(before.file);
    }
  }
  return upgrade;
}

}  // namespace

std::vector<Upgrade> upgrades_along(std::span<const VersionColumn> columns) {
  return columns | std::views::pairwise_transform(upgrade_between) | std::ranges::to<std::vector>();
}

std::string write_matrix(std::span<const VersionColumn> columns) {
  std::string text = table_of(columns) + details_of(columns);
  for (const Upgrade& upgrade : upgrades_along(columns)) text += describe_upgrade(upgrade);
  return text;
}

}  // namespace stalemate
