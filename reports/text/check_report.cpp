#include "reports/text/check_report.hpp"

#include <algorithm>
#include <map>
#include <ranges>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "reports/storage/finding_store.hpp"
#include "reports/text/escaping.hpp"
#include "reports/text/figures.hpp"
#include "reports/text/finding_text.hpp"

namespace stalemate {
namespace {

using Names = std::vector<std::string>;

// --json has them all.
constexpr std::size_t kMostNamed = 6;

std::string labelled(std::string_view label, std::string_view text) {
  std::string lines;
  for (const auto part : text | std::views::split('\n')) {
    if (!part.empty()) lines += fmt::format("  {:<13}{}\n", std::exchange(label, ""), one_line(std::string_view(part)));
  }
  return lines;
}

std::string some_of(const Names& names, std::string_view between, std::size_t most = kMostNamed) {
  const std::string first = fmt::to_string(fmt::join(names | std::views::take(most), between));
  return names.size() > most ? fmt::format("{}, and {} more", first, names.size() - most) : first;
}

void add_once(Names& names, const std::string& name) {
  if (!std::ranges::contains(names, name)) names.push_back(name);
}

// With its path and dtype, unless they are the default ones.
std::string title_with_section(const auto& entry) {
  return fmt::format("{}{}{}{}{}", entry.history, entry.path == "compile" ? "" : " on ",
                     entry.path == "compile" ? "" : entry.path, entry.dtype.empty() ? "" : " in ", entry.dtype);
}

Names titles_of(auto&& entries) {
  Names titles;
  for (const auto& entry : entries) add_once(titles, title_with_section(entry));
  return titles;
}

std::string histories_counted(std::int64_t count) {
  return fmt::format("{} {}", count, count == 1 ? "history" : "histories");
}

bool has_agreed(const CheckRow& row) {
  return row.verdict == "agrees" || row.verdict == "within rounding" || row.verdict == "partly compared";
}

std::string headline(const CheckLine& line) {
  const std::string subject = one_line(fmt::format("{} on PyTorch {}", line.model, line.torch_version));
  if (line.unexpected > 0) return fmt::format("DIVERGES: {} in {}.\n", counted(line.unexpected, "finding"), subject);
  if (!line.problem.empty()) return fmt::format("NO VERDICT for {}: {}.\n", subject, one_line(line.problem));
  const auto is_intended = [](const FindingRow& row) { return row.severity != Severity::minor; };
  return fmt::format("AGREES: {} gives eager's results in {} of {}{}.\n", subject,
                     std::ranges::count_if(line.rows, has_agreed),
                     histories_counted(line.histories + std::ssize(line.not_reached)),
                     std::ranges::any_of(line.found, is_intended) ? ", and differs as PyTorch intends" : "");
}

std::string findings_of(const CheckLine& line) {
  std::string text;
  for (const FindingRow& found : line.found) {
    if (found.severity == Severity::minor) continue;
    std::vector<CheckRow> rows = line.rows;
    std::erase_if(rows, [&](const CheckRow& row) { return row.finding != found.signature; });
    text += fmt::format("\n{}\n", one_line(found.signature));
    if (!rows.empty()) {
      text += labelled("Differs", one_line(fmt::format("{}: eager {}, compiled {}{}{}", rows.front().result,
                                                       rows.front().eager, rows.front().compiled,
                                                       rows.front().detail.empty() ? "" : "; ", rows.front().detail)));
      text += labelled("Histories", some_of(titles_of(rows), "; "));
    }
    text += finding_details(found);
  }
  return text.empty() ? text : text + '\n';
}

std::string compilation(const CheckLine& line) {
  std::string text = fmt::format("{} and {} in the first call; {} in all histories", counted(line.graphs, "graph"),
                                 counted(line.graph_breaks, "graph break"), counted(line.recompiles, "recompile"));
  if (!line.graph_break_reasons.empty()) text += "\nLeft to eager: " + some_of(line.graph_break_reasons, "; ", 3);
  const bool is_compile = !line.rows.empty() && line.rows.front().path == "compile";
  return is_compile ? labelled("Compiled", text) : "";
}

std::string compared(const CheckLine& line, double elapsed_s) {
  std::string text = labelled("Compared", fmt::format("{} in {}, in {}", counted(line.calls_compared, "call"),
                                                      histories_counted(line.histories), duration(elapsed_s)));
  const Names agreed = titles_of(line.rows | std::views::filter(has_agreed));
  text += labelled("Agreed", some_of(agreed, "; "));
  if (const auto& largest = line.largest_error) {
    return text + labelled("Rounding", fmt::format("nearest to its limit is {}: error {:.1e}, allowed {:.1e}",
                                                   largest->value, largest->error, largest->allowance));
  }
  return agreed.empty() ? text : text + labelled("Rounding", "what agreed is within the tolerance of its dtype");
}

std::string left_out(const CheckLine& line) {
  std::map<std::string, std::pair<Names, Names>> by_reason;
  for (const NotCompared& entry : line.not_compared) {
    auto& [values, histories] = by_reason[entry.reason];
    if (!entry.value.empty()) add_once(values, entry.value);
    add_once(histories, title_with_section(entry));
  }
  std::string reasons;
  for (const auto& [reason, names] : by_reason) {
    reasons += fmt::format("{} in {}: {}\n", names.first.empty() ? "steps" : some_of(names.first, ", ", 2),
                           some_of(names.second, "; ", 2), meaning_of_abstention(reason));
  }
  std::string text = labelled("Not compared", reasons);
  for (const CheckRow& row : line.rows) {
    if (row.verdict == "no verdict" && row.detail.contains("differed once"))
      text += labelled("Not repeated", fmt::format("{} in {}: {}", row.result, title_with_section(row), row.detail));
  }
  if (!line.rejected.empty()) text += labelled("Not run", "eager refuses " + some_of(titles_of(line.rejected), "; "));
  if (line.not_reached.empty()) return text;
  return text +
         labelled("Not reached", fmt::format("{}, for lack of time: {}\n--resume goes on with them",
                                             line.not_reached.size(), some_of(titles_of(line.not_reached), "; ", 4)));
}

std::string minor_differences(const CheckLine& line) {
  Names values;
  for (const CheckRow& row : line.rows) {
    if (row.verdict.starts_with("minor")) add_once(values, row.result);
  }
  if (values.empty()) return "";
  return labelled("Minor", fmt::format("few programs depend on what differs: {}", some_of(values, ", ", 1)));
}

}  // namespace

FindingRow row_of_finding(const std::filesystem::path& folder, const Finding& finding) {
  return {.signature = finding.signature,
          .severity = finding.severity,
          .module = finding.module,
          .other_modules = finding.other_modules,
          .line = finding.line,
          .ops = finding.ops,
          .culprit = finding.culprit,
          .workaround = finding.workaround,
          .search_note = finding.search_note,
          .known = finding.known ? finding.known->title : "",
          .folder = finding_folder(folder, finding)};
}

std::string finding_details(const FindingRow& row) {
  const std::string others = row.other_modules.empty() ? "" : "\nLikewise " + some_of(row.other_modules, ", ", 3);
  return labelled("Module", row.module + others) + labelled("Line", row.line) +
         labelled("Operator", some_of(row.ops, ", ")) + labelled("Culprit", row.culprit) +
         labelled("Known issue", row.known) + labelled("Workaround", row.workaround) +
         labelled("Search", row.search_note) + labelled("Folder", one_line(row.folder));
}

std::string check_summary(const CheckLine& line, double elapsed_s, const std::filesystem::path& page) {
  std::string text = headline(line) + findings_of(line) + compilation(line) + compared(line, elapsed_s) +
                     left_out(line) + minor_differences(line);
  for (const std::string& note : line.notes) text += labelled("Note", one_line(note));
  return text + labelled("Report", one_line(page.string()));
}

}  // namespace stalemate
