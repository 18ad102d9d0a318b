#include "reports/text/check_report.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <ranges>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "reports/storage/campaign_report.hpp"
#include "reports/text/escaping.hpp"
#include "reports/text/figures.hpp"

namespace stalemate {
namespace {

using CheckCells = std::array<std::string, 5>;

// A longer cell, which is usually an error, pushes only the rest of its own row along.
constexpr std::size_t kWidestColumn = 36;

std::string section_of(const auto& entry) {
  return entry.dtype.empty() ? entry.path : fmt::format("{}, {}", entry.path, entry.dtype);
}

CheckCells cells_of(const CheckRow& row) {
  CheckCells cells = {row.history, row.result, row.eager, row.compiled,
                      row.detail.empty() ? row.verdict : fmt::format("{} ({})", row.verdict, row.detail)};
  for (std::string& cell : cells) cell = one_line(cell);
  return cells;
}

std::string aligned(const std::vector<CheckCells>& rows) {
  std::array<std::size_t, std::tuple_size_v<CheckCells>> widths{};
  for (const CheckCells& cells : rows) {
    for (auto&& [width, cell] : std::views::zip(widths, cells)) {
      if (cell.size() <= kWidestColumn) width = std::max(width, cell.size());
    }
  }
  widths.back() = 0;
  std::string text;
  for (const CheckCells& cells : rows) {
    for (const auto& [width, cell] : std::views::zip(widths, cells)) text += fmt::format("  {:<{}}", cell, width);
    text += '\n';
  }
  return text;
}

std::string tables(const std::vector<CheckRow>& rows) {
  const auto together = [](const CheckRow& left, const CheckRow& right) {
    return section_of(left) == section_of(right);
  };
  std::string text;
  for (const auto section : rows | std::views::chunk_by(together)) {
    std::vector<CheckCells> cells = {{"history", "result", "eager", "compiled", "verdict"}};
    for (const CheckRow& row : section) cells.push_back(cells_of(row));
    text += fmt::format("{}:\n{}\n", section_of(section.front()), aligned(cells));
  }
  return text;
}

std::string unreached(const std::vector<Unreached>& histories) {
  if (histories.empty()) return "";
  std::map<std::string, std::vector<std::string>> titles;
  for (const Unreached& entry : histories) titles[section_of(entry)].push_back(one_line(entry.history));
  std::string text = "Not reached, for lack of --time:\n";
  for (const auto& [section, names] : titles) text += fmt::format("  {}: {}\n", section, fmt::join(names, "; "));
  return text;
}

}  // namespace

std::string check_summary(const std::filesystem::path& folder, const CheckLine& line, const Summary& summary,
                          const std::vector<FindingReport>& reports) {
  std::string text = tables(line.rows);
  text += fmt::format("Compared {} of {} in {} {} on PyTorch {}, in {}.\n", counted(line.calls_compared, "call"),
                      one_line(line.model), line.histories, line.histories == 1 ? "history" : "histories",
                      one_line(line.torch_version), duration(summary.elapsed_s));
  if (line.calls_compared == 0) text += "Nothing was compared, so this run proves nothing.\n";
  for (const std::string& note : line.notes) text += one_line(note) + "\n";
  return text + unreached(line.not_reached) + closing_findings(folder, reports);
}

}  // namespace stalemate
