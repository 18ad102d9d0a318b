#include "reports/text/conformance.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <ranges>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <magic_enum/magic_enum.hpp>

#include "corpus/tables/backends.hpp"
#include "harness/pool/availability.hpp"
#include "reports/text/escaping.hpp"
#include "reports/text/figures.hpp"
#include "reports/text/finding_text.hpp"
#include "reports/text/junit.hpp"

namespace stalemate {
namespace {

// What fits on a screen. The report has the rest.
constexpr std::int64_t kMostListedOperators = 30;
constexpr std::size_t kLongestAccount = 110;

std::string table_of_grades(const std::vector<GradedCell>& cells) {
  static constexpr std::string_view kRow = "{:<9}{:>8}{:>8}{:>8}{:>13}{:>11}{:>8}\n";
  std::string text = fmt::format(kRow, "", "cells", "pass", "fail", "unsupported", "abstained", "score");
  const auto add = [&](std::string_view label, const GradeCounts& counts) {
    if (counts.cells == 0) return;
    text += fmt::format(kRow, label, grouped(counts.cells), grouped(counts.pass), grouped(counts.fail),
                        grouped(counts.unsupported), grouped(counts.abstained), score_of(counts));
  };
  for (const auto& [section, name] : magic_enum::enum_entries<Section>()) add(name, count_grades(cells, section));
  add("all", count_grades(cells));
  return text;
}

std::string error_of_cell(const GradedCell& cell) {
  return cell.kind == Kind::exception ? cell.detail.substr(cell.detail.find(',') + 1) : "";
}

// One entry for each operator and error: its cells, and what `account` says of the first.
std::string list_of_cells(std::string_view title, const std::vector<GradedCell>& cells, const auto& is_listed,
                          const auto& account) {
  std::map<std::pair<std::string, std::string>, std::vector<const GradedCell*>> by_operator;
  for (const GradedCell& cell : cells | std::views::filter(is_listed))
    by_operator[{cell.op, error_of_cell(cell)}].push_back(&cell);
  if (by_operator.empty()) return "";
  std::string text = fmt::format("\n{}:\n", title);
  for (const auto& [key, own] : by_operator | std::views::take(kMostListedOperators)) {
    const std::string& op = key.first;
    std::vector<std::string> columns;
    for (const GradedCell* cell : own) columns.push_back(cell->name.substr(op.size() + 1));
    const std::string said = std::invoke(account, *own.front());
    text += fmt::format("  {}: {}\n", op, fmt::join(columns, ", "));
    if (!said.empty())
      text += fmt::format("    {}{}\n", one_line(said.substr(0, kLongestAccount)),
                          said.size() > kLongestAccount ? "..." : "");
  }
  if (std::ssize(by_operator) <= kMostListedOperators) return text;
  return text + fmt::format("  and {} more\n", grouped(std::ssize(by_operator) - kMostListedOperators));
}

bool is_new_failure(const GradedCell& cell) { return cell.change == Change::added && cell.status == Grade::fail; }

// A cell that fails only beside others was right alone, so it must keep its verdict too.
bool is_worse(const GradedCell& now, const GradedCell& before) {
  if (now.status == Grade::pass) return false;
  if (before.status == Grade::pass || (before.together && !now.together)) return true;
  return now.status == Grade::fail && (before.status != Grade::fail || (before.kind && before.kind != now.kind));
}

// Names the error of most of the failing cells, if it comes from a backend of the user's.
std::string advice_on_refusals(const Conformance& conformance) {
  constexpr std::int64_t kLeastCells = 3;
  std::map<std::string, std::int64_t> by_type;
  for (const GradedCell& cell : conformance.results) {
    const std::size_t start = cell.detail.find(", compiled ");
    if (cell.kind != Kind::exception || start == std::string::npos) continue;
    const std::string error = cell.detail.substr(cell.detail.find(' ', start + 2) + 1);
    ++by_type[error.substr(0, error.find(':'))];
  }
  const auto commonest = std::ranges::max_element(by_type, {}, [](const auto& entry) { return entry.second; });
  if (!backend_of(conformance.run.backend).name.empty() || conformance.run.backend.empty() ||
      !conformance.run.unsupported.empty() || commonest == by_type.end() || commonest->second < kLeastCells)
    return "";
  return one_line(
             fmt::format("{0} cells fail with {1}. If that is how the backend declines a graph, give --unsupported {1}",
                         grouped(commonest->second), commonest->first)) +
         "\n";
}

JUnitCase junit_case_of(const GradedCell& cell) {
  JUnitCase test{.name = cell.name, .message = account_of_cell(cell)};
  if (cell.status == Grade::pass) return test;
  test.result = is_unexpected(cell) ? JUnitCase::failed : JUnitCase::skipped;
  const bool excused = cell.status == Grade::fail && !is_unexpected(cell);
  test.message =
      fmt::format("{}{}: {}{}{}", magic_enum::enum_name(cell.status), excused ? ", no worse than the baseline" : "",
                  test.message, cell.case_file.empty() ? "" : "\n", cell.case_file);
  return test;
}

}  // namespace

std::string account_of_cell(const GradedCell& cell) {
  const std::string_view cause = cell.kind ? name_of(*cell.kind) : cell.reason;
  const std::string_view detail = cell.detail.empty() ? meaning_of_abstention(cell.reason) : cell.detail;
  if (cell.together) return fmt::format("{}, only in a graph of {} cells: {}", cause, *cell.together, detail);
  return cause.empty() ? "" : fmt::format("{}: {}", cause, detail);
}

bool is_unexpected(const GradedCell& cell) {
  return cell.change ? cell.change == Change::worse : cell.status == Grade::fail;
}

Change change_between(const GradedCell& before, const GradedCell& now) {
  if (is_worse(now, before)) return Change::worse;
  const bool has_improved =
      now.status == Grade::pass || (now.status == Grade::unsupported && before.status == Grade::fail);
  return has_improved && now.status != before.status ? Change::better : Change::same;
}

std::string subject_of(const ConformanceRun& run) {
  return one_line(fmt::format("{} on PyTorch {} ({})",
                              run.backend.empty() || run.path != "compile" ? run.path : run.backend,
                              run.target.torch_version, kernels_of(run.target)));
}

std::string score_of(const GradeCounts& counts) {
  return counts.score ? fmt::format("{:.1f}%", std::floor((*counts.score * 1000) + 1e-9) / 10) : "-";
}

GradeCounts count_grades(const std::vector<GradedCell>& cells, std::optional<Section> section) {
  const auto count = [&](const auto& holds) {
    return std::ranges::count_if(
        cells, [&](const GradedCell& cell) { return cell.section == section.value_or(cell.section) && holds(cell); });
  };
  const auto graded = [&](Grade grade) { return count([=](const GradedCell& cell) { return cell.status == grade; }); };
  const auto changed = [&](Change how) { return count([=](const GradedCell& cell) { return cell.change == how; }); };
  GradeCounts counts{.pass = graded(Grade::pass),
                     .fail = graded(Grade::fail),
                     .unsupported = graded(Grade::unsupported),
                     .abstained = graded(Grade::abstained),
                     .minor = count([](const GradedCell& cell) { return cell.status == Grade::pass && cell.kind; }),
                     .surprises = count([](const GradedCell& cell) { return !cell.surprise.empty(); }),
                     .worse = changed(Change::worse),
                     .better = changed(Change::better),
                     .unexpected = count(is_unexpected)};
  const std::int64_t scored = counts.pass + counts.fail + counts.unsupported;
  counts.cells = scored + counts.abstained;
  if (scored > 0) counts.score = static_cast<double>(counts.pass) / static_cast<double>(scored);
  return counts;
}

std::string conformance_summary(const std::filesystem::path& page, const Conformance& conformance) {
  const auto& [run, cells] = conformance;
  const GradeCounts counts = count_grades(cells);
  const bool has_baseline = std::ranges::any_of(cells, [](const GradedCell& cell) { return cell.change.has_value(); });
  const std::string baseline = run.base.empty() ? "the baseline" : "the base";
  std::string text =
      list_of_cells(has_baseline ? "Worse than " + baseline : "Failing", cells, is_unexpected, account_of_cell);
  const auto fails_on_base = [&](const GradedCell& cell) {
    return !conformance.run.base.empty() && cell.status == Grade::fail && cell.change == Change::same;
  };
  text += list_of_cells("The base has these too, so they do not count", cells, fails_on_base,
                        [](const GradedCell&) { return ""; });
  text += list_of_cells("Failing, and not in the baseline", cells, is_new_failure, account_of_cell);
  text += list_of_cells(
      "Eager departs from the reference model, which is probably Stalemate's fault", cells,
      [](const GradedCell& cell) { return !cell.surprise.empty(); }, &GradedCell::surprise);

  text += fmt::format("\n{}, in {} ({} of CPU):\n\n{}\n", subject_of(run), duration(run.elapsed_s), duration(run.cpu_s),
                      table_of_grades(cells));
  if (counts.minor > 0)
    text += fmt::format("Other strides than eager's in {} that passed.\n", counted(counts.minor, "cell"));
  text += fmt::format("Eager departs from the reference model in {}.\n", counted(counts.surprises, "cell"));
  if (!run.base.empty()) {
    text += fmt::format("Against the base, PyTorch {}: {} worse.\n", one_line(run.base), grouped(counts.worse));
  } else if (has_baseline) {
    text += fmt::format("Against the baseline: {} worse, {} better.\n", grouped(counts.worse), grouped(counts.better));
  }
  text += advice_on_refusals(conformance);
  if (const auto failing = std::ranges::find(cells, Grade::fail, &GradedCell::status); failing != cells.end()) {
    text += fmt::format("Each failing cell has a case for replay, show and reduce, such as {}\n",
                        one_line((page.parent_path() / failing->case_file).string()));
  }
  return text + fmt::format("Report: {}\n", one_line(page.string()));
}

std::string conformance_junit(const Conformance& conformance) {
  std::vector<JUnitCase> tests;
  std::ranges::transform(conformance.results, std::back_inserter(tests), junit_case_of);
  return write_junit("conform", tests);
}

}  // namespace stalemate
