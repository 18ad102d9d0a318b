#include "reports/text/comparison.hpp"

#include <algorithm>
#include <map>
#include <ranges>

#include <fmt/format.h>
#include <magic_enum/magic_enum.hpp>

#include "reports/text/escaping.hpp"
#include "reports/text/figures.hpp"

namespace stalemate {
namespace {

// What fits on a screen. The page has the rest.
constexpr std::size_t kMostCellsCompared = 40;

std::string grade_in_words(const GradedCell& cell) {
  const std::string grade(magic_enum::enum_name(cell.status));
  return cell.status == Grade::fail && cell.kind ? fmt::format("{} ({})", grade, name_of(*cell.kind)) : grade;
}

std::string score_in_words(const GradeCounts& counts) {
  return fmt::format("{}: {} pass, {} fail, {} unsupported", score_of(counts), grouped(counts.pass),
                     grouped(counts.fail), grouped(counts.unsupported));
}

std::string aligned(const std::vector<std::array<std::string, 3>>& rows) {
  const auto width = [&](std::size_t column) {
    return std::ranges::max(rows | std::views::transform([&](const auto& row) { return row.at(column).size(); }));
  };
  std::string text;
  for (const auto& row : rows)
    text += one_line(fmt::format("{:<{}}  {:<{}}  {}", row[0], width(0), row[1], width(1), row[2])) + '\n';
  return text;
}

}  // namespace

Comparison compare_results(const Conformance& first, const Conformance& second) {
  Comparison comparison{.labels = {subject_of(first.run), subject_of(second.run)}};
  if (comparison.labels[0] == comparison.labels[1]) comparison.labels = {"first", "second"};
  std::map<std::string, const GradedCell*> earlier;
  for (const GradedCell& cell : first.results) earlier[cell.name] = &cell;
  for (GradedCell cell : second.results) {
    if (!earlier.contains(cell.name)) continue;
    ++comparison.shared;
    const GradedCell& before = *earlier.at(cell.name);
    cell.change = change_between(before, cell);
    if (grade_in_words(before) != grade_in_words(cell)) comparison.differing.emplace_back(before, std::move(cell));
  }
  std::ranges::stable_partition(comparison.differing,
                                [](const auto& pair) { return pair.second.change == Change::worse; });
  return comparison;
}

std::string comparison_text(const Conformance& first, const Conformance& second, const Comparison& comparison) {
  const std::array<std::string, 3> heading = {"", comparison.labels[0], comparison.labels[1]};
  std::vector scores = {heading};
  const auto add = [&](std::string_view name, std::optional<Section> section) {
    const GradeCounts before = count_grades(first.results, section);
    const GradeCounts after = count_grades(second.results, section);
    if (before.cells + after.cells > 0)
      scores.push_back({std::string(name), score_in_words(before), score_in_words(after)});
  };
  for (const auto& section : magic_enum::enum_entries<Section>()) add(section.second, section.first);
  add("all", std::nullopt);

  const auto changed = [&](Change how) {
    return std::ranges::count(comparison.differing, how, [](const auto& pair) { return pair.second.change; });
  };
  std::vector cells = {heading};
  for (const auto& [before, after] : comparison.differing | std::views::take(kMostCellsCompared))
    cells.push_back({after.name, grade_in_words(before), grade_in_words(after)});
  return fmt::format("{}\nOf the {} that both have, {} differ: {} worse and {} better in the second.\n{}",
                     aligned(scores), counted(comparison.shared, "cell"), comparison.differing.size(),
                     changed(Change::worse), changed(Change::better),
                     comparison.differing.empty() ? "" : "\n" + aligned(cells));
}

}  // namespace stalemate
