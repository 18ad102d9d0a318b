#include "fuzz/campaign.hpp"

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <limits>
#include <mutex>
#include <utility>

#include <fmt/format.h>

#include "corpus/delivery.hpp"
#include "fuzz/folder_lock.hpp"
#include "fuzz/search/ledger.hpp"
#include "fuzz/search/search.hpp"
#include "fuzz/triage/triage.hpp"
#include "harness/backends.hpp"
#include "harness/process.hpp"
#include "reports/campaign_report.hpp"
#include "reports/finding_store.hpp"
#include "reports/status.hpp"

namespace stalemate {
namespace {

using Clock = std::chrono::steady_clock;

constexpr auto kTick = std::chrono::milliseconds(200);
constexpr double kSaveEveryS = 15;
constexpr std::size_t kMostSamples = 400;

// Triage may use a fifth of the CPU. Early on nearly every divergence is a new bug and someone is watching, so it gets
// more until that head start is spent.
double triage_allowance_s(double cpu_s) {
  constexpr double kShare = 0.2;
  constexpr double kEarlyShare = 0.4;
  constexpr double kHeadStartS = 300;
  return (kShare * cpu_s) + std::min(kEarlyShare * cpu_s, kHeadStartS);
}

struct Examined {
  Candidate candidate;
  Examination examination;
};

// Where the pool's thread leaves finished cases for the campaign's.
class Inbox {
 public:
  void put(Examined examined) {
    const std::scoped_lock lock(mutex_);
    waiting_.push_back(std::move(examined));
    arrived_.notify_one();
  }

  std::vector<Examined> take(Clock::duration patience) {
    std::unique_lock lock(mutex_);
    arrived_.wait_for(lock, patience, [this] { return !waiting_.empty(); });
    return std::exchange(waiting_, {});
  }

 private:
  std::mutex mutex_;
  std::condition_variable arrived_;
  std::vector<Examined> waiting_;
};

class Campaign {
 public:
  explicit Campaign(const CampaignOptions& options)
      : options_(&options),
        earlier_(load_summary(options.folder).value_or(Summary{})),
        summary_(earlier_),
        reports_(load_reports()),
        pool_({.target = options.target,
               .jobs = options.jobs,
               .warm_inductor = uses_inductor(overridden({}, options.path, options.backend)),
               .coverage = true,
               .knob_reset = emit_knob_reset(),
               .knob_probe = emit_knob_probe()}),
        search_(options, pool_.info(), earlier_.cases),
        triage_(pool_, {.target = options.target,
                        .campaign = options.folder,
                        .known_issues = options.known_issues,
                        .earlier = reports_,
                        .executor = options.executor,
                        .jobs = options.jobs}),
        started_(Clock::now()),
        set_up_cpu_s_(pool_.cpu_s() + children_cpu_s()) {
    summary_.seed = options.seed;
    summary_.target = pool_.info();
    summary_.vectorized = !pool_.info().vector_isa.empty();
    summary_.new_findings = 0;
    for (const FindingReport& report : reports_) search_.learn(report);
  }
  Campaign(const Campaign&) = delete;
  Campaign& operator=(const Campaign&) = delete;
  ~Campaign() { pool_.cancel(); }

  CampaignResult run(const std::atomic<bool>& stop) {
    introduce_target();
    if (options_->seconds) triage_.finish_within(*options_->seconds);
    try {
      search_until(stop);
    } catch (const std::exception&) {
      conclude();
      throw;
    }
    conclude();
    return {.summary = summary_, .reports = reports_, .found_new = found_new_};
  }

 private:
  void search_until(const std::atomic<bool>& stop) {
    while (!stop && seconds_left().value_or(1) > 0 && !(search_is_over() && triage_.counts().idle)) {
      submit_cases();
      for (const Examined& examined : inbox_.take(kTick)) enter(examined);
      // A signal sent to every process ends the worker too, which is then no error.
      if (!stop) pool_.check_alive();
      if (elapsed_s() - reviewed_s_ >= std::chrono::duration<double>(kTick).count()) review();
    }
  }

  void conclude() {
    pool_.cancel();
    triage_.stop();
    review();
    save();
  }

  std::vector<FindingReport> load_reports() {
    StoredFindings stored = load_findings(options_->folder);
    for (const std::string& problem : stored.problems) status_.say(problem);
    return std::move(stored.reports);
  }

  void introduce_target() {
    const TargetInfo& target = pool_.info();
    require_backend(target, options_->backend.value_or("inductor"));
    require_path(target, options_->path.value_or(Path::compile));
    status_.say(fmt::format("Fuzzing PyTorch {} ({} code) on {} {}, seed {}{}", target.torch_version,
                            target.vector_isa.empty() ? "scalar" : target.vector_isa, options_->jobs,
                            options_->jobs == 1 ? "core" : "cores", options_->seed,
                            earlier_.cases > 0 ? fmt::format(", resuming after {} cases", earlier_.cases) : ""));
    if (!target.no_coverage.empty())
      status_.say(fmt::format("No line coverage, so only features guide the search: {}", target.no_coverage));
    if (!target.no_fast_executor.empty() && options_->executor == Executor::fast) {
      status_.say(fmt::format("Using the stock executor, which is slower: {}", target.no_fast_executor));
    }
  }

  [[nodiscard]] double elapsed_s() const { return std::chrono::duration<double>(Clock::now() - started_).count(); }
  [[nodiscard]] std::optional<double> seconds_left() const {
    return options_->seconds.transform([this](double seconds) { return seconds - elapsed_s(); });
  }
  [[nodiscard]] bool all_submitted() const { return options_->cases && submitted_ >= *options_->cases; }
  [[nodiscard]] bool search_is_over() const { return all_submitted() && in_flight_ == 0; }

  // Cases still in flight when time runs out are CPU thrown away.
  [[nodiscard]] bool has_time_for_more() const {
    const double backlog_s = in_flight_ * case_cpu_s_ / options_->jobs;
    return in_flight_ < options_->jobs || backlog_s < seconds_left().value_or(std::numeric_limits<double>::infinity());
  }

  void submit_cases() {
    for (; in_flight_ < pool_.capacity() && !all_submitted() && has_time_for_more(); ++in_flight_, ++submitted_) {
      Candidate candidate = search_.next();
      Case subject = candidate.subject;
      const ExamOptions exam{.executor = candidate.executor, .coverage = true};
      examine(pool_, std::move(subject), exam,
              [this, candidate = std::move(candidate)](Examination examination) mutable {
                inbox_.put({.candidate = std::move(candidate), .examination = std::move(examination)});
              });
    }
  }

  void enter(const Examined& examined) {
    --in_flight_;
    const auto& [candidate, examination] = examined;
    const bool valid = enter_case(summary_, candidate.subject, candidate.prediction, examination);
    search_.learn(candidate, examination);
    case_cpu_s_ += (examination.cpu_s - case_cpu_s_) / pool_.capacity();
    const Divergence* divergence = main_divergence(examination.judgement);
    if (divergence == nullptr) return;
    // Eager refused what the model took for a valid program. That is the model's fault, and no fair test of the
    // compiler.
    if (!valid && divergence->kind == Kind::missed_error) {
      ++summary_.abstentions["invalid_case"];
      return;
    }
    ++summary_.divergences;
    const auto step = std::ranges::find(examination.compiled.steps, divergence->step, &StepObservation::step);
    triage_.offer({.subject = candidate.subject,
                   .divergence = *divergence,
                   .seen_s = earlier_.elapsed_s + elapsed_s(),
                   .counters = step == examination.compiled.steps.end() ? Counters{} : step->counters});
  }

  void enter(FindingReport report) {
    const Finding& finding = report.finding;
    status_.say(fmt::format("Found{}: {}", finding.known ? " (known)" : "", finding.signature));
    search_.learn(report);
    const bool seen_before = std::erase_if(reports_, [&](const FindingReport& other) {
                               return other.finding.signature == finding.signature;
                             }) > 0;
    if (!seen_before && !finding.known) {
      ++summary_.new_findings;
      found_new_ = found_new_ || finding.severity != Severity::minor;
    }
    reports_.push_back(std::move(report));
  }

  // Brings the figures up to date, and gives triage its share.
  void review() {
    reviewed_s_ = elapsed_s();
    std::vector<FindingReport> found = triage_.take_new();
    for (FindingReport& report : found) enter(std::move(report));

    for (const std::string& error : triage_.take_errors())
      status_.say(fmt::format("Gave up on a divergence, for a bug in Stalemate: {}", error));

    const TriageCounts counts = triage_.counts();
    // The pool accounts for its own processes. Our other children are reproducers, and whatever set-up ran before.
    const double cpu_s = pool_.cpu_s() - set_up_cpu_s_ + own_cpu_s() + children_cpu_s();
    triage_.allow(search_is_over() ? std::numeric_limits<double>::infinity() : triage_allowance_s(cpu_s));
    summary_.findings = std::ssize(reports_);
    summary_.repeats = earlier_.repeats + counts.repeats;
    summary_.unconfirmed = earlier_.unconfirmed + counts.unconfirmed;
    summary_.untriaged = earlier_.untriaged + counts.untriaged;
    summary_.lines_covered = search_.corpus().lines();
    summary_.corpus = search_.corpus().size();
    summary_.elapsed_s = earlier_.elapsed_s + reviewed_s_;
    summary_.cpu_s = earlier_.cpu_s + cpu_s;
    summary_.triage_cpu_s = earlier_.triage_cpu_s + counts.cpu_s;
    summary_.own_cpu_s = earlier_.own_cpu_s + own_cpu_s();
    status_.update(summary_, seconds_left());
    if (!found.empty() || reviewed_s_ - saved_s_ >= kSaveEveryS) save();
  }

  void save() {
    saved_s_ = reviewed_s_;
    std::vector<Sample>& timeline = summary_.timeline;
    if (timeline.size() >= kMostSamples)
      std::erase_if(timeline, [odd = true](const Sample&) mutable { return odd = !odd; });
    timeline.push_back({.elapsed_s = summary_.elapsed_s,
                        .cases = summary_.cases,
                        .lines_covered = summary_.lines_covered,
                        .findings = summary_.findings,
                        .cpu_s = summary_.cpu_s,
                        .triage_cpu_s = summary_.triage_cpu_s});
    save_summary(options_->folder, summary_);
    save_page(options_->folder, summary_, reports_);
  }

  const CampaignOptions* options_;
  Status status_;
  Summary earlier_;  // As the folder had it when this run began.
  Summary summary_;
  std::vector<FindingReport> reports_;
  Inbox inbox_;  // Outlives the pool, whose last callbacks fill it.
  Pool pool_;
  Search search_;
  Triage triage_;
  Clock::time_point started_;
  double set_up_cpu_s_;
  double reviewed_s_ = 0;
  double saved_s_ = 0;
  double case_cpu_s_ = 0;  // A running mean.
  std::int64_t submitted_ = 0;
  int in_flight_ = 0;
  bool found_new_ = false;
};

}  // namespace

CampaignResult run_campaign(const CampaignOptions& options, const std::atomic<bool>& stop) {
  const FileLock lock = lock_folder(options.folder);
  start_scheduler(options.seed);
  fmt::println(stderr, "Starting PyTorch, which takes up to a minute the first time");
  return Campaign(options).run(stop);
}

}  // namespace stalemate
