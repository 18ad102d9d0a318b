#include <fmt/format.h>

#include "corpus/errors.hpp"
#include "fuzz/cli/commands.hpp"
#include "fuzz/cli/inputs.hpp"
#include "reports/storage/campaign_report.hpp"
#include "reports/storage/conformance_store.hpp"
#include "reports/storage/finding_store.hpp"

namespace stalemate {

ExitCode run(const ReportCommand& command) {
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
