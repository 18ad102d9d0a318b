#include "fuzz/campaign/campaign_state.hpp"

#include <algorithm>
#include <iterator>
#include <random>
#include <utility>

#include <fmt/format.h>

#include "corpus/storage/expectations.hpp"
#include "fuzz/campaign/target_name.hpp"
#include "reports/storage/campaign_report.hpp"
#include "reports/storage/finding_store.hpp"
#include "reports/text/figures.hpp"

namespace stalemate {
namespace {

constexpr std::size_t kMostSamples = 400;

std::string new_id() {
  std::random_device random;
  return fmt::format("{:08x}{:08x}", random(), random());
}

// Leaves samples that are evenly spaced, however long the campaign has run.
void thin(std::vector<Sample>& timeline) {
  const double gap_s = 2 * timeline.back().elapsed_s / kMostSamples;
  std::vector<Sample> kept;
  for (const Sample& sample : timeline) {
    if (kept.empty() || sample.elapsed_s > kept.back().elapsed_s + gap_s) kept.push_back(sample);
  }
  timeline = std::move(kept);
}

}  // namespace

CampaignState::CampaignState(const CampaignOptions& options, Status& status)
    : options_(&options),
      status_(&status),
      earlier_(load_summary(options.folder).value_or(Summary{})),
      summary_(earlier_) {
  StoredFindings stored = load_findings(options.folder);
  for (const std::string& problem : stored.problems) status.say(problem);
  reports_ = std::move(stored.reports);
  count_findings();

  summary_.seed = options.seed;
  summary_.new_findings = summary_.adopted_cases = summary_.adopted_findings = 0;
  summary_.imports = import_names(options.target);
  if (summary_.id.empty()) summary_.id = new_id();
  if (options.job_id.empty() || options.job_id != earlier_.job.id)
    summary_.job = {.id = options.job_id, .elapsed_s = earlier_.elapsed_s, .cases = earlier_.cases};
}

void CampaignState::open(Pool& pool, const std::atomic<bool>& stop) {
  summary_.target = pool.info();
  summary_.vectorized = !pool.info().vector_isa.empty();
  recheck_findings(pool, stop);
}

std::optional<double> CampaignState::seconds() const {
  return options_->seconds.transform(
      [this](double all) { return all - (earlier_.elapsed_s - summary_.job.elapsed_s); });
}

std::optional<std::int64_t> CampaignState::cases() const {
  return options_->cases.transform([this](std::int64_t all) { return all - (earlier_.cases - summary_.job.cases); });
}

std::vector<FindingReport> CampaignState::live_findings() const {
  std::vector<FindingReport> live;
  std::ranges::copy_if(reports_, std::back_inserter(live), [](const auto& report) { return !report.finding.fixed; });
  return live;
}

// A finding that was made with other imports may agree for want of them, which is no fix.
void CampaignState::recheck_findings(Pool& pool, const std::atomic<bool>& stop) {
  const std::string& version = summary_.target.torch_version;
  std::vector<FindingReport> due;
  std::vector<Finding*> originals;
  for (FindingReport& report : reports_) {
    const bool outdated = version_last_checked(report.finding) != version;
    if (report.finding.imports != summary_.imports || (!outdated && !options_->recheck)) continue;
    due.push_back(report);
    originals.push_back(&report.finding);
  }
  if (due.empty()) return;
  status_->say(fmt::format("Rechecking {} on PyTorch {}", counted(std::ssize(due), "finding"), version));
  recheck(pool, options_->executor, due, stop,
          [&](std::size_t index, TrialOutcome result) { mark(*originals[index], result); });
}

void CampaignState::mark(Finding& finding, TrialOutcome result) {
  const std::string& version = summary_.target.torch_version;
  if (result == TrialOutcome::unclear) {
    status_->say(fmt::format("Cannot tell whether this is fixed: {}", finding.signature));
    return;
  }
  const bool fixed = result == TrialOutcome::agrees;
  const bool older = std::is_lt(compare_versions(version, version_last_checked(finding)));
  if (fixed && !finding.fixed) status_->say(fmt::format("{}: {}", older ? "Absent" : "Fixed", finding.signature));
  if (!fixed && finding.fixed) {
    status_->say(fmt::format("Back: {}", finding.signature));
    if (!older) count_as_new(finding);
  }
  finding.fixed = fixed;
  finding.rechecked_on = version;
  update_finding(options_->folder, finding);
  count_findings();
}

void CampaignState::enter(FindingReport report) {
  const Finding& finding = report.finding;
  status_->say(fmt::format("Found{}: {}", finding.known ? " (known)" : "", finding.signature));
  const auto same = std::ranges::find(reports_, folder_name(finding),
                                      [](const FindingReport& other) { return folder_name(other.finding); });
  if (same == reports_.end() || same->finding.fixed) count_as_new(finding);
  if (same != reports_.end()) reports_.erase(same);
  reports_.push_back(std::move(report));
  count_findings();
}

void CampaignState::count_as_new(const Finding& finding) {
  if (finding.known) return;
  ++summary_.new_findings;
  found_new_ = found_new_ || finding.severity != Severity::minor;
}

void CampaignState::count_findings() {
  summary_.findings = std::ssize(reports_);
  summary_.fixed_findings = std::ranges::count_if(reports_, [](const auto& report) { return report.finding.fixed; });
}

void CampaignState::reopen_suspects(std::int64_t count) {
  const std::int64_t counted_before = std::min(count, earlier_.untriaged);
  earlier_.untriaged -= counted_before;
  summary_.divergences += count - counted_before;
}

void CampaignState::save() {
  std::vector<Sample>& timeline = summary_.timeline;
  if (timeline.size() >= kMostSamples) thin(timeline);
  timeline.push_back({.elapsed_s = summary_.elapsed_s,
                      .cases = summary_.cases,
                      .lines_covered = summary_.lines_covered,
                      .findings = summary_.findings,
                      .cpu_s = summary_.cpu_s,
                      .triage_cpu_s = summary_.triage_cpu_s});
  save_summary(options_->folder, summary_);
  save_page(options_->folder, summary_, reports_);
}

}  // namespace stalemate
