#include "fuzz/check/check.hpp"

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <deque>
#include <future>
#include <limits>
#include <map>
#include <mutex>
#include <thread>
#include <utility>

#include <fmt/format.h>

#include "corpus/ir/walk.hpp"
#include "corpus/storage/codec.hpp"
#include "corpus/storage/files.hpp"
#include "corpus/tables/delivery.hpp"
#include "fuzz/check/history_record.hpp"
#include "fuzz/check/history_run.hpp"
#include "fuzz/check/planning.hpp"
#include "fuzz/check/rows.hpp"
#include "fuzz/locate/error_profile.hpp"
#include "fuzz/locate/recording.hpp"
#include "fuzz/reduce/case_edits.hpp"
#include "fuzz/run/experiments.hpp"
#include "fuzz/triage/cause.hpp"
#include "reports/storage/own_files.hpp"
#include "reports/text/escaping.hpp"
#include "reports/text/figures.hpp"
#include "reports/text/status.hpp"

namespace stalemate {
namespace {

// Without --time, histories are begun until both budgets are spent. That of CPU time lets a busy machine reach as many
// as a free one.
constexpr double kUsualSeconds = 50;
constexpr double kUsualCpuSeconds = 100;  // For each dtype on each path.
constexpr std::int64_t kWorkersWithFinding = 2;
constexpr double kShareWithFinding = 0.6;  // The histories under way are then still to be run and explained.

// Histories at once share this much memory, so a large model has one at a time. Each takes its process's own pages and
// the model in float64.
constexpr std::int64_t kSharedMemory = std::int64_t{1000} << 20;
constexpr std::int64_t kProcessMemory = std::int64_t{120} << 20;

constexpr std::chrono::milliseconds kWatchEvery{100};
constexpr double kProgressEveryS = 30;

// A history that is unfinished when the time is up counts as stuck, and not as unreached, once it has run for this
// long, and this many times longer than any that finished on its path.
constexpr double kStuckSeconds = 20;
constexpr double kStuckFactor = 10;

struct PlannedHistory {
  History history;
  std::size_t rank = 0;  // Among those of its dtype and path.
  std::optional<HistoryResult> outcome;
  std::optional<HistoryRecord> resumed;
  std::optional<double> began_s;
  double took_s = 0;
};

// What must be the same for an earlier run's verdicts to hold.
std::string identity_of(const Pool& pool, const Target& target, const CheckPlan& plan) {
  std::string text = pool.info().build + target.device + plan.checksums;
  for (const auto& files : {target.models, target.imports}) {
    for (const std::filesystem::path& file : files) text += read_file(file);
  }
  return checksum_of(text);
}

class Checker {
 public:
  Checker(Pool& pool, const CheckOptions& options, const std::atomic<bool>& stop)
      : pool_(&pool),
        options_(&options),
        stop_(&stop),
        set_up_cpu_s_(pool.cpu_s()),
        pipeline_(pool, options.triage, [this] { return seconds_left(); }) {}

  CheckResult run() {
    const std::jthread watch([this](const std::stop_token& done) {
      while (!done.stop_requested() && seconds_left() > 0) std::this_thread::sleep_for(kWatchEvery);
      if (!done.stop_requested()) pool_->cancel();
    });
    plan();
    std::vector<std::future<void>> workers;
    for (std::int64_t count = width(); count > 0; --count)
      workers.push_back(std::async(std::launch::async, [this, count] { work(count); }));
    for (std::future<void>& worker : workers) worker.get();
    explain_divergences();
    explain_minor_differences();
    pool_->check_alive();
    return gather();
  }

 private:
  [[nodiscard]] double elapsed_s() const {
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
  }

  // Triage takes the same cores as the histories, and would make them look slow.
  [[nodiscard]] double history_clock_s() const { return elapsed_s() - pipeline_.cpu_s(); }

  [[nodiscard]] double seconds_left() const {
    return *stop_ ? 0 : options_->seconds.value_or(std::numeric_limits<double>::infinity()) - elapsed_s();
  }

  [[nodiscard]] std::int64_t width() const {
    const std::int64_t most = std::int64_t{2} * options_->triage.jobs;  // Half of them wait for the C++ compiler.
    return std::clamp<std::int64_t>(kSharedMemory / (kProcessMemory + (2 * footprint_)), 1, most);
  }

  void plan() {
    CheckPlan plan = plan_check(*pool_, *options_);
    notes_ = std::move(plan.notes);
    footprint_ = plan.footprint;
    identity_ = identity_of(*pool_, options_->triage.target, plan);
    if (options_->resumes) records_ = load_records(options_->triage.campaign, identity_);
    if (options_->resumes && records_.empty())
      notes_.emplace_back("The folder has no run of this model on this PyTorch to resume.");
    for (std::vector<History>& section : plan.sections) {
      cpu_budget_s_ += kUsualCpuSeconds;
      for (std::size_t rank = 0; History& history : section) {
        const auto earlier = records_.find(key_of(history));
        PlannedHistory& planned = planned_.emplace_back(std::move(history), rank);
        if (earlier == records_.end())
          ++rank;
        else
          planned.resumed = earlier->second;
      }
    }
    for (PlannedHistory& planned : planned_) {
      if (!planned.resumed) waiting_.push_back(&planned);
    }
    std::ranges::stable_sort(waiting_, {}, &PlannedHistory::rank);
    if (!waiting_.empty()) first_ = waiting_.front();
  }

  // Once there is a finding the verdict is settled, so triage counts against the budget too.
  [[nodiscard]] bool is_spent() const {
    if (options_->seconds || options_->runs_all) return false;
    const double cpu_s = pool_->cpu_s() - set_up_cpu_s_;
    return has_finding_ ? cpu_s > kShareWithFinding * cpu_budget_s_
                        : elapsed_s() > kUsualSeconds && cpu_s - pipeline_.cpu_s() > cpu_budget_s_;
  }

  // A history that is begun while triage is under way, or before the first has ended, would mostly show the same bug.
  PlannedHistory* next(std::int64_t worker) {
    std::unique_lock lock(mutex_);
    const auto is_opening = [](const PlannedHistory& each) { return each.rank == 0 && each.began_s && !each.outcome; };
    changed_.wait(lock, [&] {
      return waiting_.empty() || waiting_.front()->rank == 0 || has_ended_ ||
             (in_triage_ == 0 && std::ranges::none_of(planned_, is_opening));
    });
    if (has_ended_ || (has_finding_ && worker > kWorkersWithFinding && !options_->runs_all && !options_->seconds))
      return nullptr;
    if (waiting_.empty() || seconds_left() <= 0 || (is_spent() && waiting_.front()->rank > 0)) return nullptr;
    PlannedHistory* planned = waiting_.front();
    waiting_.pop_front();
    planned->began_s = history_clock_s();
    return planned;
  }

  void work(std::int64_t worker) {
    try {
      while (PlannedHistory* planned = next(worker)) {
        HistoryResult outcome = run_history(*pool_, planned->history, options_->triage.executor);
        // A run that was cut short in its evidence has given up on calls that it would have judged.
        if (seconds_left() <= 0 && outcome.diverging.empty()) return end_early();
        const bool has_wrong_gradient = std::ranges::contains(
            outcome.diverging, Kind::gradient, [](const DivergingStep& each) { return each.failing.divergence.kind; });
        enter(*planned, std::move(outcome));
        explain_divergences();
        changed_.notify_all();
        if (planned == first_) look_inside(planned->history.subject, has_wrong_gradient);
      }
    } catch (const Abandoned&) {
      end_early();
    } catch (...) {
      end_early();
      pool_->cancel();
      throw;
    }
  }

  void end_early() {
    const std::scoped_lock lock(mutex_);
    has_ended_ = true;
    changed_.notify_all();
  }

  // Draws the error along the modules, and records the graphs that can seed a campaign.
  void look_inside(Case subject, bool with_backward) {
    subject.history.resize(std::ranges::find_if(subject.history, is_observed) - subject.history.begin() + 1);
    if (with_backward) subject.history.emplace_back(Backward{});
    std::atomic<double> cpu_s = 0;
    ExperimentRunner runner(*pool_, options_->triage.executor, *stop_, cpu_s);
    if (!options_->graphs.empty()) {
      for (const Case& graph : graphs_of(record_call(runner, subject, kSampledValues)))
        write_own(options_->graphs / fmt::format("{:016x}.json", fingerprint(graph)), print_case(graph));
    }
    if (subject.options.path == Path::compile) module_errors_ = errors_along_modules(runner, subject);
  }

  void enter(PlannedHistory& planned, HistoryResult outcome) {
    const std::scoped_lock lock(mutex_);
    planned.took_s = history_clock_s() - planned.began_s.value_or(0);
    HistoryResult& kept = planned.outcome.emplace(std::move(outcome));
    for (DivergingStep& diverged : kept.diverging) {
      diverged.failing.seen_s = elapsed_s();
      if (!diverged.is_minor()) unexplained_.push_back(&diverged);
      in_triage_ += static_cast<int>(!diverged.is_minor());
      for (CheckRow& row : diverged.rows) row.verdict.insert(0, diverged.is_minor() ? "minor: " : "");
    }
    if (const HistoryRecord record = record_of(planned.history, kept); !record.diverges) {
      records_[key_of(planned.history)] = record;
      save_records(options_->triage.campaign, identity_, records_);
    }
    if (elapsed_s() < progress_due_s_) return;
    progress_due_s_ = elapsed_s() + kProgressEveryS;
    const auto is_done = [](const PlannedHistory& each) { return each.outcome || each.resumed; };
    status_.say(fmt::format("{} of {} histories after {}", std::ranges::count_if(planned_, is_done), planned_.size(),
                            duration(elapsed_s())));
  }

  DivergingStep* next_diverging_step() {
    const std::scoped_lock lock(mutex_);
    if (unexplained_.empty()) return nullptr;
    DivergingStep* diverged = unexplained_.front();
    unexplained_.pop_front();
    return diverged;
  }

  // One thread at a time, so that each divergence is compared with all the findings before it.
  void explain_divergences() {
    const std::scoped_lock turn(triage_mutex_);
    while (DivergingStep* diverged = next_diverging_step()) {
      const std::optional<Finding> finding = pipeline_.explain(diverged->failing);
      for (CheckRow& row : diverged->rows) {
        if (finding) {
          mark_explained(row, *finding);
        } else {
          mark_unconfirmed(row);
        }
      }
      const std::scoped_lock lock(mutex_);
      --in_triage_;
      if (finding && !(finding->known && finding->known->intended) && !std::exchange(has_finding_, true))
        status_.say("Found: " + one_line(finding->signature));
    }
  }

  // The first of each kind stands for the rest. It is worth no compile while a history waits.
  void explain_minor_differences() {
    std::map<Kind, std::string> signatures;
    for (PlannedHistory& planned : planned_) {
      if (!planned.outcome) continue;
      for (DivergingStep& diverged : planned.outcome->diverging | std::views::filter(&DivergingStep::is_minor)) {
        const auto [entry, is_first] = signatures.try_emplace(diverged.failing.divergence.kind);
        if (is_first) {
          const bool has_time = waiting_.empty() && options_->histories.empty() && !is_spent() && seconds_left() > 0;
          entry->second = (has_time ? pipeline_.explain(diverged.failing) : pipeline_.keep_unreduced(diverged.failing))
                              .value_or(Finding{})
                              .signature;
        }
        for (CheckRow& row : diverged.rows) row.finding = entry->second;
      }
    }
  }

  [[nodiscard]] std::string describe_stuck_history() const {
    std::map<Path, double> longest_s;
    for (const PlannedHistory& planned : planned_) {
      double& longest = longest_s[planned.history.subject.options.path];
      longest = std::max(longest, planned.took_s);
    }
    for (const PlannedHistory& planned : planned_) {
      if (planned.outcome || !planned.began_s) continue;
      const double ran_s = history_clock_s() - *planned.began_s;
      if (ran_s < std::max(kStuckSeconds, kStuckFactor * longest_s[planned.history.subject.options.path])) continue;
      const CheckRow heading = heading_of(planned.history);
      return fmt::format(R"(the history "{}" on {} had not returned after {:.0f} s, so the compiler may hang there)",
                         heading.history, heading.path, ran_s);
    }
    return "";
  }

  CheckResult gather() {
    CheckResult result{
        .line = {.model = label_of(options_->model), .torch_version = pool_->info().torch_version, .notes = notes_},
        .summary = {.elapsed_s = elapsed_s(),
                    .cpu_s = pool_->cpu_s() - set_up_cpu_s_,
                    .triage_cpu_s = pipeline_.cpu_s(),
                    .vectorized = !pool_->info().vector_isa.empty(),
                    .target = pool_->info()},
        .reports = pipeline_.reports(),
        .module_errors = module_errors_,
        .stuck = describe_stuck_history()};
    CheckLine& line = result.line;
    for (const PlannedHistory& planned : planned_) {
      const auto record = planned.outcome ? record_of(planned.history, *planned.outcome) : planned.resumed;
      if (record) {
        add_record(planned.history, *record, line, result.summary);
      } else {
        const CheckRow heading = heading_of(planned.history);
        line.not_reached.push_back({.path = heading.path, .dtype = heading.dtype, .history = heading.history});
      }
    }
    for (const FindingReport& report : result.reports)
      line.found.push_back(row_of_finding(options_->triage.campaign, report.finding));
    line.findings = result.summary.findings = std::ssize(result.reports);
    line.unexpected = std::ranges::count_if(result.reports, [](const FindingReport& report) {
      // A model that raises once it is compiled is not safe to compile, whatever PyTorch intends.
      const Finding& finding = report.finding;
      return finding.severity == Severity::loud ||
             (finding.severity == Severity::silent && !(finding.known && finding.known->intended));
    });
    return result;
  }

  Pool* pool_;
  const CheckOptions* options_;
  const std::atomic<bool>* stop_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  double set_up_cpu_s_;
  double cpu_budget_s_ = 0;
  std::string identity_;
  std::vector<ModuleError> module_errors_;
  std::int64_t footprint_ = 0;
  std::vector<std::string> notes_;
  std::vector<PlannedHistory> planned_;
  const PlannedHistory* first_ = nullptr;  // To run.

  std::mutex triage_mutex_;
  Pipeline pipeline_;

  std::mutex mutex_;  // For all that follows.
  std::deque<PlannedHistory*> waiting_;
  std::deque<DivergingStep*> unexplained_;
  HistoryRecords records_;
  int in_triage_ = 0;  // The diverging steps that wait for it too.
  std::condition_variable changed_;
  bool has_ended_ = false;  // A history was cut short, so no other is begun.
  bool has_finding_ = false;
  double progress_due_s_ = kProgressEveryS;
  Status status_;
};

}  // namespace

CheckResult check(Pool& pool, const CheckOptions& options, const std::atomic<bool>& stop) {
  return Checker(pool, options, stop).run();
}

}  // namespace stalemate
