#include <fmt/format.h>

#include "corpus/errors.hpp"
#include "fuzz/cli/commands.hpp"
#include "fuzz/cli/inputs.hpp"
#include "reports/storage/campaign_report.hpp"
#include "reports/storage/conformance_store.hpp"
#include "reports/storage/finding_store.hpp"
#include "reports/storage/own_files.hpp"

namespace stalemate {

namespace {

void set_side_by_side(const ReportCommand& command) {
  const Conformance first = load_conformance(command.folder);
  const Conformance second = load_conformance(command.other);
  const Comparison comparison = compare_results(first, second);
  if (comparison.shared == 0)
    throw InputError(fmt::format("{} and {} have no cell in common", command.folder.string(), command.other.string()));
  const std::string text = comparison_page(first, second, comparison);
  std::filesystem::path page = command.page;
  if (page.empty()) {
    page = write_own(conformance_file_at(command.other).replace_filename("comparison.html"), text);
  } else {
    write_named(page, text, "--out");
  }
  fmt::println("{}\n{}", comparison_text(first, second, comparison), page.string());
}

}  // namespace

ExitCode run(const ReportCommand& command) {
  if (!command.other.empty()) {
    set_side_by_side(command);
    return ExitCode::done;
  }
  if (const auto graded = command.folder / kConformanceFile;
      std::filesystem::exists(graded) && !std::filesystem::exists(command.folder / "summary.json")) {
    fmt::println("{}", save_conformance_page(command.folder, load_conformance(graded)).string());
    return ExitCode::done;
  }
  const StoredFindings findings = load_findings(command.folder);
  for (const std::string& problem : findings.problems) complain(problem);

  std::optional<Summary> summary = load_summary(command.folder);
  if (!summary && findings.reports.empty()) {
    throw InputError(
        fmt::format("{} holds no campaign: it has no summary.json and no finding", command.folder.string()));
  }
  // `reduce` adds findings to a folder, and writes no summary.
  if (!summary) summary = Summary{.target = findings.reports.front().finding.target};
  summary->findings = std::ssize(findings.reports);

  fmt::println("{}", save_page(command.folder, *summary, findings.reports).string());
  return findings.problems.empty() ? ExitCode::done : ExitCode::bad_input;
}

}  // namespace stalemate
