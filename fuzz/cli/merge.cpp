#include "fuzz/campaign/merge.hpp"

#include <fmt/format.h>

#include "fuzz/cli/commands.hpp"
#include "fuzz/cli/inputs.hpp"
#include "reports/storage/campaign_report.hpp"

namespace stalemate {

ExitCode run(const MergeCommand& command) {
  const std::filesystem::path usual = command.sources.size() == 1 ? command.sources.front() : kDefaultFolder;
  const Merged merged = merge_campaigns(command.sources, command.folder.empty() ? usual : command.folder);
  for (const std::string& problem : merged.problems) complain(problem);

  bool found_new = false;
  for (const CampaignResult& result : merged.targets) {
    fmt::print("{}{}", &result == &merged.targets.front() ? "" : "\n",
               closing_summary(result.folder, result.summary, result.reports));
    found_new = found_new || result.found_new;
  }
  for (const CampaignResult& result : merged.targets) {
    if (command.json) fmt::println("{}", summary_line(result.summary));
  }
  if (command.fail_on_new && found_new) return ExitCode::diverged;
  return merged.problems.empty() ? ExitCode::done : ExitCode::bad_input;
}

}  // namespace stalemate
