// What a campaign's folder says about the campaign as a whole: summary.json and report.html.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "reports/finding.hpp"
#include "reports/summary.hpp"

namespace stalemate {

void save_summary(const std::filesystem::path& campaign, const Summary& summary);

// Nothing if summary.json is missing or empty. Throws InputError if it is broken, or is not a campaign's.
std::optional<Summary> load_summary(const std::filesystem::path& campaign);

// The one line that --json prints: all but the timeline, the two maps, the id and the job.
std::string summary_line(const Summary& summary);

// Writes report.html, one self-contained page, and returns its path.
std::filesystem::path save_page(const std::filesystem::path& campaign, const Summary& summary,
                                const std::vector<FindingReport>& reports,
                                const std::vector<ModuleError>& modules = {});

// For a run that took the summary from `before` to `after`. `error` is the first that the compiled side raised, if any.
std::string why_nothing_was_compared(const Summary& before, const Summary& after, const std::string& error);

// The closing words of a campaign: what was run, what was found and where to look.
std::string closing_summary(const std::filesystem::path& campaign, const Summary& summary,
                            const std::vector<FindingReport>& reports);

}  // namespace stalemate
