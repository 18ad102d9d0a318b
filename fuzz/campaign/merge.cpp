#include "fuzz/campaign/merge.hpp"

#include <algorithm>
#include <iterator>
#include <map>
#include <optional>
#include <set>
#include <tuple>

#include <fmt/format.h>

#include "corpus/errors.hpp"
#include "fuzz/campaign/folder.hpp"
#include "fuzz/campaign/target_name.hpp"
#include "fuzz/campaign/totals.hpp"
#include "fuzz/search/corpus.hpp"
#include "fuzz/triage/signature.hpp"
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
  if (std::optional<Summary> summary = load_summary(folder)) {
    source.parts = parts_of(folder, *summary);
    source.summary = std::move(*summary);
  } else if (source.reports.empty()) {
    return std::nullopt;
  } else {  // `reduce` writes findings and no summary.
    source.summary = {.target = source.reports.front().finding.target,
                      .imports = source.reports.front().finding.imports};
  }
  return source;
}

std::vector<fs::path> campaigns_in(const fs::path& source) {
  std::vector<fs::path> folders = shard_folders(source);
  std::ranges::copy(entries_of(source / "targets"), std::back_inserter(folders));
  folders.push_back(source);
  std::erase_if(folders, [](const fs::path& folder) {
    return !is_there(folder / "summary.json") && !is_there(folder / "findings");
  });
  if (folders.empty()) throw InputError(fmt::format("{} holds no campaign and no shard", source.string()));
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
  [[nodiscard]] bool is_current(const Finding& finding) const {
    return version_last_checked(finding) == like_.target.torch_version;
  }

  void add(const FindingReport& report) {
    const Finding& finding = report.finding;
    const auto same = std::ranges::find_if(reports_, [&](const FindingReport& held) {
      return held.finding.signature == finding.signature && held.finding.model == finding.model;
    });
    if (same != reports_.end()) return update(*same, report);
    if (std::ranges::any_of(reports_, [&](const FindingReport& held) {
          return (finding.fixed || !held.finding.fixed) && have_one_cause(held.finding, finding);
        })) {
      return;
    }
    save_finding(folder_, report);
    reports_.push_back(report);
    count_as_new(finding);
  }

  // The latest version decides whether it is fixed, and on one version a sighting outweighs an acquittal.
  void update(FindingReport& held, const FindingReport& report) {
    const Finding& finding = report.finding;
    if (!is_current(finding)) return;
    const bool is_back = held.finding.fixed && !finding.fixed;
    if (is_back || (!finding.fixed && flaws_of(finding) < flaws_of(held.finding))) {
      save_finding(folder_, held = report);
    } else if (!is_current(held.finding)) {
      held.finding.fixed = finding.fixed;
      held.finding.rechecked_on = like_.target.torch_version;
      update_finding(folder_, held.finding);
    }
    if (is_back) count_as_new(finding);
  }

  void count_as_new(const Finding& finding) {
    if (finding.known || finding.fixed) return;
    ++new_findings_;
    found_new_ = found_new_ || finding.severity != Severity::minor;
  }

  [[nodiscard]] Summary total() const {
    Summary summary = total_of(parts_);
    summary.target = like_.target;
    summary.imports = like_.imports;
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
  Summary like_;  // A source's, for its target.
  Corpus corpus_;
  Parts parts_;
  std::vector<FindingReport> reports_;
  std::int64_t waiting_ = 0;
  std::int64_t new_findings_ = 0;
  bool found_new_ = false;
};

using SourcesByTarget = std::map<std::string, std::vector<Source>>;

SourcesByTarget read_sources(const std::set<fs::path>& folders, std::vector<std::string>& problems) {
  SourcesByTarget by_target;
  for (const fs::path& folder : folders) {
    try {
      if (auto source = read_source(folder, problems))
        by_target[target_name(source->summary)].push_back(std::move(*source));
    } catch (const InputError& error) {
      problems.emplace_back(error.what());
    }
  }
  return by_target;
}

}  // namespace

Merged merge_campaigns(std::span<const fs::path> sources, const fs::path& out) {
  std::set<fs::path> folders;
  for (const fs::path& source : sources) {
    for (const fs::path& folder : campaigns_in(source)) folders.insert(fs::canonical(folder));
  }
  const FileLock lock = claim_folder(out);
  Merged merged;
  const SourcesByTarget by_target = read_sources(folders, merged.problems);
  const std::optional<Source> own = read_source(out, merged.problems);

  for (const auto& [name, group] : by_target) {
    const fs::path apart = out / "targets" / name;
    const Summary& like = group.front().summary;
    if (own ? target_name(own->summary) == name : by_target.size() == 1 && !is_there(out / "targets")) {
      merged.targets.push_back(Merger(out, own, like).merge(group));
    } else {
      const FileLock inner = claim_folder(apart);
      merged.targets.push_back(Merger(apart, read_source(apart, merged.problems), like).merge(group));
    }
  }
  std::ranges::sort(merged.problems);
  merged.problems.erase(std::ranges::unique(merged.problems).begin(), merged.problems.end());
  return merged;
}

}  // namespace stalemate
