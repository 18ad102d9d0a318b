#include "reports/text/focus_text.hpp"

#include <algorithm>
#include <ranges>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "reports/text/escaping.hpp"
#include "reports/text/figures.hpp"

namespace stalemate {
namespace {

// What fits on a screen. The page has the rest.
constexpr std::size_t kMostFunctionsShown = 20;
constexpr std::size_t kMostCausesShown = 6;

std::int64_t cases_of(const Summary& summary, const FocusSummary& function, const FocusLineSummary& line) {
  const auto found = summary.focus_cases.find(focus_key(function.file, line.number));
  return found == summary.focus_cases.end() ? 0 : found->second;
}

// "12-15, 19" for the lines that `holds` picks. A range leaves out none of the function's other lines.
std::string ranges_of(const FocusSummary& function, const auto& holds) {
  std::vector<std::string> ranges;
  const auto are_alike = [&](const auto& one, const auto& other) { return holds(one) == holds(other); };
  for (const auto run : function.lines | std::views::chunk_by(are_alike)) {
    if (!holds(run.front())) continue;
    ranges.push_back(run.size() == 1 ? fmt::to_string(run.front().number)
                                     : fmt::format("{}-{}", run.front().number, run.back().number));
  }
  return fmt::to_string(fmt::join(ranges, ", "));
}

std::string account_of_function(const Summary& summary, const FocusSummary& function) {
  if (function.function.empty())
    return fmt::format("  {}: the lines that run on import are not measured\n", one_line(function.file));
  const auto cases = [&](const FocusLineSummary& line) { return cases_of(summary, function, line); };
  std::string text =
      fmt::format("  {}:{}: {} of {} ran", function.file, function.function,
                  std::ranges::count_if(function.lines, cases), counted(std::ssize(function.lines), "line"));
  if (std::ranges::any_of(function.lines, cases))
    text += fmt::format(", in {}", counted(std::ranges::max(function.lines | std::views::transform(cases)), "case"));
  text = one_line(text) + "\n";
  const auto add = [&](std::string_view label, const std::string& list) {
    if (!list.empty()) text += fmt::format("    {}: {}\n", label, one_line(list));
  };
  if (function.is_replaced) text += "    It runs only without the --import files, and the search has followed that.\n";
  add("Reached by", fmt::to_string(fmt::join(function.reached_by | std::views::take(kMostCausesShown), ", ")));
  add("Only in the warm-up",
      ranges_of(function, [&](const auto& line) { return cases(line) == 0 && line.in_warm_up; }));
  add("Never ran", ranges_of(function, [&](const auto& line) { return cases(line) == 0 && !line.in_warm_up; }));
  return text;
}

}  // namespace

std::string focus_key(const std::string& file, std::int64_t number) { return fmt::format("{}:{}", file, number); }

std::string focus_coverage_text(const Summary& summary) {
  if (summary.focus.empty()) return "";
  std::int64_t lines = 0;
  std::int64_t reached = 0;
  for (const FocusSummary& function : summary.focus) {
    lines += std::ssize(function.lines);
    reached +=
        std::ranges::count_if(function.lines, [&](const auto& line) { return cases_of(summary, function, line); });
  }
  std::string text = fmt::format("\nCases ran {} of the focus's {}:\n", grouped(reached), counted(lines, "line"));
  for (const FocusSummary& function : summary.focus | std::views::take(kMostFunctionsShown))
    text += account_of_function(summary, function);
  if (summary.focus.size() > kMostFunctionsShown)
    text += fmt::format("  The report has {} more functions.\n", summary.focus.size() - kMostFunctionsShown);
  return text;
}

}  // namespace stalemate
