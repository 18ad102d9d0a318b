#include "fuzz/campaign/campaign_state.hpp"

#include <algorithm>
#include <random>
#include <ranges>
#include <utility>

#include <fmt/format.h>

#include "corpus/errors.hpp"
#include "corpus/storage/expectations.hpp"
#include "fuzz/campaign/target_name.hpp"
#include "oracles/failures.hpp"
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
  summary_.backend = options.backend.value_or(options.drain ? earlier_.backend : "");
  summary_.target.device = options.target.device;
  require_own_target();
  if (summary_.id.empty()) summary_.id = new_id();
  if (options.job_id.empty() || options.job_id != earlier_.job.id) {
    summary_.job = {.id = options.job_id, .elapsed_s = earlier_.elapsed_s, .cases = earlier_.cases};
    if (!options.drain)
      summary_.failure = "no case has finished. The time is too short, or the backend does not return";
  }
}

void CampaignState::require_own_target() const {
  if (earlier_.target.torch_version.empty()) return;
  if (const auto difference = target_difference(earlier_, summary_)) {
    throw InputError(fmt::format("{} holds a campaign with {}. Resume it on that target, or choose another --out",
                                 options_->folder.string(), *difference));
  }
}

void CampaignState::open(Pool& pool, const std::atomic<bool>& stop) {
  summary_.target = pool.info();
  summary_.vectorized = !pool.info().vector_isa.empty();
  require_own_target();
  if (earlier_.cases > 0) summary_.backend = earlier_.backend;
  if (!options_->drain) summary_.focus.clear();
  // On another build the same numbers are other lines.
  if (earlier_.target.build != summary_.target.build) summary_.focus_cases.clear();
  recheck_findings(pool, stop);
}

std::optional<double> CampaignState::seconds() const {
  return options_->seconds.transform(
      [this](double all) { return all - (earlier_.elapsed_s - summary_.job.elapsed_s); });
}

std::optional<std::int64_t> CampaignState::cases() const {
  return options_->cases.transform([this](std::int64_t all) { return all - (earlier_.cases - summary_.job.cases); });
}

// `reduce` may have added findings of another target to the folder.
bool CampaignState::is_of_this_target(const Finding& finding) const {
  return std::ranges::is_permutation(finding.imports, summary_.imports) &&
         finding.target.device == summary_.target.device;
}

std::vector<FindingReport> CampaignState::live_findings() const {
  const auto is_live = [this](const auto& report) {
    return !report.finding.fixed && is_of_this_target(report.finding);
  };
  return reports_ | std::views::filter(is_live) | std::ranges::to<std::vector>();
}

// A fixed finding is rechecked in every run, because its bug can return through a file that the build's checksum
// leaves out, such as a shared library.
void CampaignState::recheck_findings(Pool& pool, const std::atomic<bool>& stop) {
  const std::string& version = summary_.target.torch_version;
  std::vector<FindingReport*> due;
  for (FindingReport& report : reports_) {
    const bool is_due = options_->recheck || report.finding.fixed || !is_checked_on(report.finding, summary_.target);
    if (is_due && is_of_this_target(report.finding)) due.push_back(&report);
  }
  if (due.empty()) return;
  status_->say(fmt::format("Rechecking {} on PyTorch {}", counted(std::ssize(due), "finding"), version));
  recheck(pool, options_->executor, due, stop,
          [this](Finding& finding, TrialOutcome result) { mark(finding, result); });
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
  set_checked_on(finding, summary_.target, fixed);
  update_finding(options_->folder, finding);
  count_findings();
}

void CampaignState::enter(FindingReport report) {
  const Finding& finding = report.finding;
  status_->say(fmt::format("Found{}: {}", finding.known ? " (known)" : "", finding.signature));
  const auto same = std::ranges::find(reports_, folder_name(finding),
                                      [](const FindingReport& other) { return folder_name(other.finding); });
  if (same == reports_.end() ? !finding.known : same->finding.fixed) count_as_new(finding);
  if (same != reports_.end()) reports_.erase(same);
  reports_.push_back(std::move(report));
  count_findings();
}

// A call that raised, crashed or hung on the compiled side alone gave nothing to compare.
void CampaignState::note(const CaseResult& case_result) {
  if (summary_.failure.empty()) return;
  for (const auto& [eager, compiled] : std::views::zip(case_result.eager.steps, case_result.compiled.steps)) {
    if (compiled.error && !eager.error && first_error_.empty()) first_error_ = describe(*compiled.error);
  }
  for (const StepVerdict& step : std::views::filter(case_result.judgement, was_compared)) {
    const auto* divergence = std::get_if<Divergence>(&step.verdict);
    if (divergence == nullptr || severity_of(divergence->kind) != Severity::loud) return summary_.failure.clear();
    if (first_error_.empty()) first_error_ = divergence->compiled;
  }
  summary_.failure = why_nothing_was_compared(earlier_, summary_, first_error_);
}

void CampaignState::count_as_new(const Finding& finding) {
  ++summary_.new_findings;
  found_new_ = found_new_ || finding.severity != Severity::minor;
}

void CampaignState::count_findings() {
  summary_.findings = std::ssize(reports_);
  summary_.fixed_findings = std::ranges::count_if(reports_, [](const auto& report) { return report.finding.fixed; });
}

void CampaignState::reopen_waiting(std::int64_t count) {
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
