#include "reports/storage/campaign_report.hpp"

#include <algorithm>
#include <functional>
#include <system_error>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <magic_enum/magic_enum.hpp>

#include "corpus/errors.hpp"
#include "corpus/storage/files.hpp"
#include "reports/page/page.hpp"
#include "reports/storage/documents.hpp"
#include "reports/storage/finding_store.hpp"
#include "reports/storage/own_files.hpp"
#include "reports/text/escaping.hpp"
#include "reports/text/figures.hpp"
#include "reports/text/finding_text.hpp"
#include "reports/text/focus_text.hpp"
#include "reports/text/scrubber.hpp"

namespace stalemate {
namespace fs = std::filesystem;
namespace {

constexpr std::string_view kSummaryFile = "summary.json";
constexpr std::string_view kPageFile = "report.html";

std::string effort(const Summary& summary) {
  std::string text = fmt::format("Ran {} on PyTorch {} in {} ({} of CPU, {} of it on triage).\n",
                                 counted(summary.cases, "case"), one_line(summary.target.torch_version),
                                 duration(summary.elapsed_s), duration(summary.cpu_s), duration(summary.triage_cpu_s));
  text += fmt::format("Compared {}, with {} and {}.\n", counted(summary.calls_compared, "call"),
                      counted(summary.distinct_ops, "operator"), counted(summary.distinct_knobs, "knob"));
  text += summary.target.no_coverage.empty()
              ? fmt::format("Covered {} of the compiler beyond the warm-up.\n", counted(summary.lines_covered, "line"))
              : fmt::format("Coverage was not measured: {}\n", one_line(summary.target.no_coverage));
  const auto fired = std::ranges::count_if(summary.patterns_fired, [](const auto& entry) { return entry.second > 0; });
  if (fired > 0)
    text +=
        fmt::format("Inductor applied {} of its {}.\n", fired, counted(std::ssize(summary.patterns_fired), "pattern"));
  if (summary.declined_cases > 0)
    text += fmt::format("The backend declined a graph in {}.\n", counted(summary.declined_cases, "case"));
  if (summary.triton_cases > 0) {
    text += fmt::format("Triton kernels ran{} in {}, and held {}.\n",
                        summary.target.interprets_triton() ? " in its interpreter" : "",
                        counted(summary.triton_cases, "case"), counted(std::ssize(summary.ops_in_triton), "operator"));
  }
  if (!summary.vectorized) text += "Vectorised Inductor code was not tested.\n";
  return text;
}

std::string abstentions(const Tally& by_reason) {
  if (by_reason.empty()) return "";
  std::vector<std::pair<std::string, std::int64_t>> rows(by_reason.begin(), by_reason.end());
  std::ranges::stable_sort(rows, std::greater(), [](const auto& row) { return row.second; });
  std::string text = "\nCalls left without a verdict:\n";
  for (const auto& [reason, count] : rows) {
    const std::string_view meaning = meaning_of_abstention(reason);
    text += fmt::format("{:>9}  {}{}{}\n", grouped(count), one_line(reason), meaning.empty() ? "" : ": ", meaning);
  }
  return text;
}

std::string entry(const fs::path& campaign, const Finding& finding) {
  const std::vector<std::string> caveats = caveats_of(finding);
  return fmt::format("  {}{}\n    {}\n", one_line(finding.signature),
                     caveats.empty() ? "" : fmt::format(" [{}]", fmt::join(caveats, ", ")),
                     one_line(finding_folder(campaign, finding).string()));
}

std::string findings_by_severity(const fs::path& campaign, const std::vector<const Finding*>& findings,
                                 std::string_view place) {
  std::string text;
  for (const auto& [severity, name] : magic_enum::enum_entries<Severity>()) {
    std::vector<const Finding*> group;
    std::ranges::copy_if(findings, std::back_inserter(group),
                         [wanted = severity](const Finding* finding) { return finding->severity == wanted; });
    if (group.empty()) continue;
    std::ranges::stable_sort(
        group, {}, [](const Finding* finding) { return std::pair(finding->fixed, finding->known.has_value()); });
    text += fmt::format("\n{}{}:\n", counted(std::ssize(group), fmt::format("{} finding", name)), place);
    for (const Finding* finding : group) text += entry(campaign, *finding);
  }
  return text;
}

std::string findings(const fs::path& campaign, const Summary& summary, const std::vector<FindingReport>& reports) {
  if (reports.empty()) return "\nNo findings.\n";
  std::vector<const Finding*> own;
  std::vector<const Finding*> pytorchs;
  for (const FindingReport& report : reports)
    (is_set_apart(report, summary) ? pytorchs : own).push_back(&report.finding);
  return (own.empty() ? "\nNo findings in your own code.\n" : findings_by_severity(campaign, own, "")) +
         findings_by_severity(campaign, pytorchs, " in PyTorch itself");
}

std::string base_bugs(const Summary& summary) {
  if (summary.base_bugs.empty()) return "";
  std::string text = "\nThe base has these too, so they do not count:\n";
  for (const auto& [bug, cases] : summary.base_bugs)
    text += fmt::format("  {} ({})\n", one_line(bug), counted(cases, "case"));
  return text;
}

std::string divergences(const Summary& summary) {
  if (summary.divergences == 0) return "";
  std::string text = fmt::format(
      "\n{} diverged: {} repeated a finding, {} did not show again, {}{} not triaged.\n",
      counted(summary.divergences, "case"), grouped(summary.repeats), grouped(summary.unconfirmed),
      summary.on_base > 0 ? grouped(summary.on_base) + " also on the base, " : "", grouped(summary.untriaged));
  if (summary.waiting > 0) {
    text += fmt::format("The folder keeps {} for the next run, or for fuzz --drain.\n", grouped(summary.waiting));
  }
  return text;
}

}  // namespace

void save_summary(const fs::path& campaign, const Summary& summary) {
  write_file(campaign / kSummaryFile, summary_document(summary));
}

std::optional<Summary> load_summary(const fs::path& campaign) {
  std::error_code error;
  if (!fs::exists(campaign / kSummaryFile, error) && !error) return std::nullopt;
  // A power cut leaves a file that had not reached the disk empty, or full of zeros.
  const std::string text = read_file(campaign / kSummaryFile);
  if (std::ranges::all_of(text, [](unsigned char letter) { return letter <= ' '; })) return std::nullopt;
  Summary summary = load_summary_document(campaign / kSummaryFile);
  if (text.contains(R"("calls_compared")")) return summary;
  throw InputError(fmt::format("{} is not the summary of a campaign: move it, or choose another folder",
                               (campaign / kSummaryFile).string()));
}

std::string summary_line(const Summary& summary) {
  return summary_document_without(summary, {"timeline", "ops_by_dtype", "knobs_by_value", "id", "job", "swept"});
}

fs::path save_page(const fs::path& campaign, const Summary& summary, const std::vector<FindingReport>& reports,
                   const std::vector<ModuleError>& modules) {
  return write_own(campaign / kPageFile, write_page(summary, reports, modules));
}

std::string why_nothing_was_compared(const Summary& before, const Summary& after, const std::string& error) {
  std::vector<std::string> causes;
  for (const auto& [reason, total] : after.abstentions) {
    const std::int64_t count = total - (before.abstentions.contains(reason) ? before.abstentions.at(reason) : 0);
    if (count > 0) causes.push_back(fmt::format("{} had no verdict ({})", counted(count, "call"), reason));
  }
  if (!error.empty()) causes.push_back(fmt::format("the compiled side first failed with: {}", Scrubber().text(error)));
  return fmt::format("in {}, {}", counted(after.cases - before.cases, "case"),
                     causes.empty() ? "no call was made" : fmt::to_string(fmt::join(causes, "; ")));
}

// The findings come last, where they are still on the screen.
std::string closing_summary(const fs::path& campaign, const Summary& summary,
                            const std::vector<FindingReport>& reports) {
  return effort(summary) + abstentions(summary.abstentions) + focus_coverage_text(summary) + divergences(summary) +
         base_bugs(summary) + findings(campaign, summary, reports) +
         fmt::format("\nReport: {}\n", one_line(latest_version(campaign / kPageFile).string()));
}

}  // namespace stalemate
