#include "fuzz/campaign/merge.hpp"

#include <algorithm>
#include <iterator>
#include <optional>
#include <set>
#include <tuple>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "corpus/errors.hpp"
#include "fuzz/campaign/folder.hpp"
#include "fuzz/campaign/target_name.hpp"
#include "fuzz/campaign/totals.hpp"
#include "fuzz/search/corpus.hpp"
#include "fuzz/triage/cause.hpp"
#include "fuzz/versions/recheck.hpp"
#include "harness/os/folders.hpp"
#include "reports/storage/campaign_report.hpp"
#include "reports/storage/finding_store.hpp"

namespace stalemate {
namespace fs = std::filesystem;
namespace {

struct Source {
  fs::path folder;
  Summary summary;
  Parts parts;
  std::vector<FindingReport> reports;
};

// Nothing if the folder holds no campaign of its own.
std::optional<Source> read_source(const fs::path& folder, std::vector<std::string>& problems) {
  StoredFindings stored = load_findings(folder);
  std::ranges::move(stored.problems, std::back_inserter(problems));
  Source source{.folder = folder, .reports = std::move(stored.reports)};
  std::optional<Summary> summary;
  try {
    summary = load_summary(folder);
  } catch (const InputError& error) {
    problems.emplace_back(error.what());
  }
  if (summary) {
    if (!summary->failure.empty())
      problems.push_back(fmt::format("the latest run in {} compared nothing: {}", folder.string(), summary->failure));
    source.parts = parts_of(folder, *summary);
    source.summary = std::move(*summary);
  } else if (source.reports.empty()) {
    return std::nullopt;
  } else {  // `reduce` writes findings and no summary, and a power cut can leave the summary empty.
    source.summary = {.target = source.reports.front().finding.target,
                      .imports = source.reports.front().finding.imports};
  }
  return source;
}

bool is_blank(const fs::path& folder) { return !is_there(folder / "summary.json") && !is_there(folder / "findings"); }

std::vector<fs::path> campaigns_in(const fs::path& source, std::vector<std::string>& problems) {
  std::vector<fs::path> folders = shard_folders(source);
  std::vector<std::string> idle;
  for (const fs::path& shard : folders) {
    const std::string name = shard.filename();
    const bool is_numbered = name.find_first_not_of("0123456789") == std::string::npos;
    if (is_numbered && (is_pending(shard) || is_blank(shard))) idle.push_back(name);
  }
  if (!idle.empty())
    problems.push_back(fmt::format("these shards of {} never started: {}", source.string(), fmt::join(idle, ", ")));
  std::ranges::copy(entries_of(source / "targets"), std::back_inserter(folders));
  folders.push_back(source);
  std::erase_if(folders, is_blank);
  if (folders.empty() && idle.empty())
    throw InputError(fmt::format("{} holds no campaign and no shard", source.string()));
  return folders;
}

// Less is better.
auto flaws_of(const Finding& finding) { return std::tuple(!finding.reproduces, !finding.minimal, finding.flaky); }

class Merger {
 public:
  Merger(const fs::path& folder, std::optional<Source> own, const Summary& like)
      : folder_(folder), like_(like), corpus_(folder, like.target.torch_version) {
    if (!own) return;
    parts_ = std::move(own->parts);
    reports_ = std::move(own->reports);
    waiting_ = own->summary.waiting;
  }

  CampaignResult merge(const std::vector<Source>& sources) {
    std::vector<const FindingReport*> offered;
    for (const Source& source : sources) {
      corpus_.absorb(source.folder);
      add_parts(parts_, source.parts);
      for (const FindingReport& report : source.reports) offered.push_back(&report);
    }
    // The best report of each cause comes first, and stands for it.
    std::ranges::stable_sort(offered, {}, [](const FindingReport* report) {
      return std::tuple(report->finding.fixed, flaws_of(report->finding), report->reproducer.size());
    });
    for (const FindingReport* report : offered) add(*report);
    std::ranges::sort(reports_, {}, [](const FindingReport& report) {
      return std::tie(report.finding.first_seen_s, report.finding.signature);
    });

    const Summary summary = total();
    save_parts(folder_, parts_);
    save_summary(folder_, summary);
    save_page(folder_, summary, reports_);
    return {.folder = folder_, .summary = summary, .reports = reports_, .found_new = found_new_};
  }

 private:
  void add(const FindingReport& report) {
    const Finding& finding = report.finding;
    const std::string name = folder_name(finding);
    const auto same =
        std::ranges::find_if(reports_, [&](const FindingReport& held) { return folder_name(held.finding) == name; });
    if (same != reports_.end()) return update(*same, report);
    if (std::ranges::any_of(reports_, [&](const FindingReport& held) {
          return (finding.fixed || !held.finding.fixed) && have_one_cause(held.finding, finding);
        })) {
      return;
    }
    save_finding(folder_, report);
    reports_.push_back(report);
    if (!finding.known && !finding.fixed) count_as_new(finding);
  }

  // The latest build decides whether it is fixed. On one build, a run that diverged outweighs one that agreed.
  void update(FindingReport& held, const FindingReport& report) {
    const Finding& finding = report.finding;
    if (!is_checked_on(finding, like_.target)) return;
    const bool is_back = held.finding.fixed && !finding.fixed;
    if (is_back || (!finding.fixed && flaws_of(finding) < flaws_of(held.finding))) {
      save_finding(folder_, held = report);
    } else if (!is_checked_on(held.finding, like_.target)) {
      set_checked_on(held.finding, like_.target, finding.fixed);
      update_finding(folder_, held.finding);
    }
    if (is_back) count_as_new(finding);
  }

  void count_as_new(const Finding& finding) {
    ++new_findings_;
    found_new_ = found_new_ || finding.severity != Severity::minor;
  }

  [[nodiscard]] Summary total() const {
    Summary summary = total_of(parts_);
    summary.target = like_.target;
    summary.imports = like_.imports;
    summary.backend = like_.backend;
    summary.base = like_.base;
    summary.focus = like_.focus;
    summary.findings = std::ssize(reports_);
    summary.new_findings = new_findings_;
    summary.fixed_findings = std::ranges::count_if(reports_, [](const auto& report) { return report.finding.fixed; });
    summary.waiting = waiting_;
    summary.corpus = corpus_.size();
    summary.lines_covered = corpus_.lines();
    for (Sample& sample : summary.timeline) {
      sample.findings = std::ranges::count_if(
          reports_, [&](const FindingReport& report) { return report.finding.first_seen_s <= sample.elapsed_s; });
    }
    summary.timeline.back().lines_covered = summary.lines_covered;
    summary.timeline.back().findings = summary.findings;
    return summary;
  }

  fs::path folder_;
  Summary like_;  // The summary of one source, which stands for the target of them all.
  Corpus corpus_;
  Parts parts_;
  std::vector<FindingReport> reports_;
  std::int64_t waiting_ = 0;
  std::int64_t new_findings_ = 0;
  bool found_new_ = false;
};

using SourceGroup = std::vector<Source>;  // Campaigns that can be pooled.

std::vector<SourceGroup> read_sources(const std::set<fs::path>& folders, std::vector<std::string>& problems) {
  std::vector<SourceGroup> groups;
  for (const fs::path& folder : folders) {
    try {
      std::optional<Source> source = read_source(folder, problems);
      if (!source) continue;
      const auto group = std::ranges::find_if(groups, [&](const SourceGroup& each) {
        return std::ranges::all_of(each, [&](const Source& other) { return can_pool(other.summary, source->summary); });
      });
      (group == groups.end() ? groups.emplace_back() : *group).push_back(std::move(*source));
    } catch (const InputError& error) {
      problems.emplace_back(error.what());
    }
  }
  return groups;
}

// The group that goes into the destination itself, or null. A destination follows its own shards to a new build.
const SourceGroup* main_group(const std::vector<SourceGroup>& groups, const std::optional<Source>& own) {
  const SourceGroup* main = nullptr;
  auto latest = fs::file_time_type::min();
  for (const SourceGroup& group : groups) {
    if (main == nullptr && can_pool(own->summary, group.front().summary)) main = &group;
    for (const Source& source : group) {
      const bool is_own = source.folder == own->folder || source.folder.parent_path() == own->folder / "shards";
      std::error_code ignored;
      const auto written = fs::last_write_time(source.folder / "summary.json", ignored);
      if (!is_own || target_difference(own->summary, source.summary) || written <= latest) continue;
      latest = written;
      main = &group;
    }
  }
  return main;
}

// Two targets may have the same name, and the second is then numbered.
fs::path folder_for(const Summary& like, const fs::path& out) {
  for (int number = 1;; ++number) {
    fs::path folder = out / "targets" / (target_name(like) + (number == 1 ? "" : fmt::format("-{}", number)));
    const std::optional<Summary> held = load_summary(folder);
    if (!held || can_pool(*held, like)) return folder;
  }
}

}  // namespace

Merged merge_campaigns(std::span<const fs::path> sources, const fs::path& out) {
  Merged merged;
  std::set<fs::path> folders;
  for (const fs::path& source : sources) {
    for (const fs::path& folder : campaigns_in(source, merged.problems)) folders.insert(fs::canonical(folder));
  }
  const FileLock lock = claim_folder(out);
  load_summary(out);  // One that is broken or is not ours must stop the merge, and not be overwritten.
  std::vector<SourceGroup> groups = read_sources(folders, merged.problems);
  const std::optional<Source> own = read_source(fs::canonical(out), merged.problems);
  const bool takes_only_group = groups.size() == 1 && !is_there(out / "targets");
  const SourceGroup* main = takes_only_group ? groups.data() : nullptr;
  if (own) main = main_group(groups, own);

  for (SourceGroup& group : groups) {
    if (&group != main && own) std::erase_if(group, [&](const Source& source) { return source.folder == own->folder; });
    if (group.empty()) continue;
    // The summary that says most: older ones record no build, and those of `reduce` no cases.
    const Summary& like = std::ranges::max_element(group, {}, [](const Source& source) {
                            return std::tuple(!source.summary.target.build.empty(), source.summary.cases > 0,
                                              source.summary.backend.empty());
                          })->summary;
    const fs::path folder = &group == main ? out : folder_for(like, out);
    const auto inner_lock = &group == main ? std::nullopt : std::optional(claim_folder(folder));
    merged.targets.push_back(
        Merger(folder, &group == main ? own : read_source(folder, merged.problems), like).merge(group));
  }
  const auto is_idle = [](const CampaignResult& result) {
    return result.summary.calls_compared == 0 && result.reports.empty();
  };
  if (merged.problems.empty() && std::ranges::all_of(merged.targets, is_idle))
    merged.problems.emplace_back("these campaigns compared nothing");
  std::ranges::sort(merged.problems);
  merged.problems.erase(std::ranges::unique(merged.problems).begin(), merged.problems.end());
  return merged;
}

}  // namespace stalemate
