#include "fuzz/check/check.hpp"

#include <algorithm>
#include <chrono>
#include <deque>
#include <future>
#include <limits>
#include <map>
#include <mutex>
#include <thread>
#include <utility>

#include <fmt/format.h>
#include <magic_enum/magic_enum.hpp>

#include "corpus/errors.hpp"
#include "corpus/tables/delivery.hpp"
#include "fuzz/check/history_run.hpp"
#include "fuzz/check/rows.hpp"
#include "fuzz/run/experiments.hpp"
#include "harness/emitter/emitter.hpp"
#include "reports/text/status.hpp"

namespace stalemate {
namespace {

// Without --time, histories are begun until both budgets are spent. That of CPU time lets a busy machine reach as many
// as a free one.
constexpr double kUsualSeconds = 50;
constexpr double kUsualCpuSeconds = 100;  // For each dtype on each path.

// Histories at once share this much memory, so a large model has one at a time. Each takes its process's own pages and
// the model in float64.
constexpr std::int64_t kSharedMemory = std::int64_t{1000} << 20;
constexpr std::int64_t kProcessMemory = std::int64_t{120} << 20;

constexpr std::chrono::milliseconds kWatchEvery{100};

// A history that is unfinished when the time is up counts as stuck, and not as unreached, once it has run for this
// long, and this many times longer than any that finished on its path.
constexpr double kStuckSeconds = 20;
constexpr double kStuckFactor = 10;

struct PlannedHistory {
  History history;
  std::size_t rank = 0;  // Among those of its dtype and path.
  std::optional<HistoryResult> outcome;
  std::optional<double> began_s;
  double took_s = 0;
};

std::string label_of(const UserModel& model) { return fmt::format("{}:{}", model.file, model.name); }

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
      workers.push_back(std::async(std::launch::async, [this] { work(); }));
    for (std::future<void>& worker : workers) worker.get();
    explain_divergences();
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
    std::vector<std::string> failures;
    for (const std::optional<DType> dtype : options_->dtypes) {
      UserModel model = options_->model;
      model.dtype = dtype;
      const std::string in_dtype = dtype ? fmt::format(" in {}", name_of(*dtype)) : "";
      try {
        if (const auto found = survey(*pool_, model)) {
          plan_for(*found, in_dtype);
        } else {
          failures.push_back(fmt::format("cannot check {}{}: {}", label_of(model), in_dtype, found.error()));
          notes_.push_back(fmt::format("Skipped{}, where eager fails: {}", in_dtype,
                                       found.error().substr(found.error().rfind('\n') + 1)));
        }
      } catch (const Abandoned&) {
        notes_.push_back(fmt::format("The time was up before eager had run the model once{}.", in_dtype));
      }
    }
    if (failures.size() == options_->dtypes.size()) throw InputError(failures.front() + note_on_lost_check());
    for (PlannedHistory& planned : planned_) waiting_.push_back(&planned);
    std::ranges::stable_sort(waiting_, {}, &PlannedHistory::rank);
  }

  // For a model that fails in eager. Empty unless the same call succeeds once it is compiled.
  std::string note_on_lost_check() {
    if (options_->deliveries.empty()) return "";
    Case subject{.options = options_->deliveries.front(), .history = {Call{}}};
    subject.program.model = options_->model;
    subject.program.model->dtype = options_->dtypes.front();
    try {
      const auto first_error = [&](Script script) {
        const Observation run = run_alone(*pool_, std::move(script), kModelTimeLimit);
        return run.steps.empty() ? std::nullopt : std::optional(run.steps.front().error.has_value());
      };
      if (first_error(emit_eager(subject)) != true || first_error(emit_compiled(subject)) != false) return "";
      return "\nThe compiled call went through without this error, so the compiler has lost a check that eager makes.";
    } catch (const Abandoned&) {
      return "";
    }
  }

  void plan_for(const Survey& found, const std::string& in_dtype) {
    footprint_ = std::max(footprint_, found.footprint);
    if (!found.no_referee.empty()) {
      notes_.push_back(fmt::format("Judged without the float64 referee{}, since the model cannot run in float64: {}",
                                   in_dtype, found.no_referee));
    }
    for (const CompileOptions& delivery : options_->deliveries) {
      cpu_budget_s_ += kUsualCpuSeconds;
      for (std::size_t rank = 0; History& history : design_histories(found, delivery)) {
        planned_.push_back({.history = std::move(history), .rank = rank++});
      }
    }
  }

  PlannedHistory* next() {
    const bool is_spent = !options_->seconds && elapsed_s() > kUsualSeconds &&
                          pool_->cpu_s() - set_up_cpu_s_ - pipeline_.cpu_s() > cpu_budget_s_;
    const std::scoped_lock lock(mutex_);
    if (waiting_.empty() || seconds_left() <= 0 || (is_spent && waiting_.front()->rank > 0)) return nullptr;
    PlannedHistory* planned = waiting_.front();
    waiting_.pop_front();
    planned->began_s = history_clock_s();
    return planned;
  }

  void work() {
    try {
      while (PlannedHistory* planned = next()) {
        HistoryResult outcome = run_history(*pool_, planned->history, options_->triage.executor);
        // A run that was cut short in its evidence has given up on calls that it would have judged.
        if (seconds_left() <= 0 && outcome.diverging.empty()) return;
        enter(*planned, std::move(outcome));
        explain_divergences();
      }
    } catch (const Abandoned&) {
      return;
    } catch (...) {
      pool_->cancel();
      throw;
    }
  }

  void enter(PlannedHistory& planned, HistoryResult outcome) {
    const std::scoped_lock lock(mutex_);
    planned.took_s = history_clock_s() - planned.began_s.value_or(0);
    HistoryResult& kept = planned.outcome.emplace(std::move(outcome));
    for (DivergingStep& diverged : kept.diverging) {
      diverged.failing.seen_s = elapsed_s();
      unexplained_.push_back(&diverged);
    }
    if (kept.judgement.empty()) return;
    const CheckRow& row = kept.diverging.empty() ? kept.row : kept.diverging.front().rows.front();
    status_.say(fmt::format("{}{}{}, {}: {}", row.path, row.dtype.empty() ? "" : ", ", row.dtype, row.history,
                            kept.diverging.empty() ? row.verdict : "diverges"));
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
    const std::unique_lock turn(triage_mutex_, std::try_to_lock);
    if (!turn.owns_lock()) return;
    while (DivergingStep* diverged = next_diverging_step()) {
      const std::optional<Finding> finding = pipeline_.explain(diverged->failing);
      for (CheckRow& row : diverged->rows) {
        if (finding) {
          mark_explained(row, *finding, severity_of(diverged->failing.divergence.kind));
        } else {
          mark_unconfirmed(row);
        }
      }
    }
  }

  static void count_steps(const Judgement& judgement, Summary& summary) {
    summary.valid_cases = ++summary.cases;
    summary.divergences += static_cast<int>(main_divergence(judgement) != nullptr);
    for (const StepVerdict& step : judgement) {
      if (was_compared(step)) {
        ++summary.calls_compared;
      } else {
        ++summary.abstentions[std::string(magic_enum::enum_name(std::get<Abstain>(step.verdict).reason))];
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
        .stuck = describe_stuck_history()};
    CheckLine& line = result.line;
    for (const auto& [history, rank, outcome, began_s, took_s] : planned_) {
      const CheckRow heading = heading_of(history);
      if (!outcome) {
        line.not_reached.push_back({.path = heading.path, .dtype = heading.dtype, .history = heading.history});
      } else if (!outcome->judgement.empty()) {
        count_steps(outcome->judgement, result.summary);
        line.not_compared.append_range(values_not_compared(outcome->judgement, heading));
        ++result.summary.cases_by_backend[route_of(history.subject.options)];
        if (outcome->diverging.empty()) line.rows.push_back(outcome->row);
        for (const DivergingStep& diverged : outcome->diverging) line.rows.append_range(diverged.rows);
      }
    }
    line.histories = result.summary.cases;
    line.calls_compared = result.summary.calls_compared;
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
  std::int64_t footprint_ = 0;
  std::vector<std::string> notes_;
  std::vector<PlannedHistory> planned_;

  std::mutex triage_mutex_;
  Pipeline pipeline_;

  std::mutex mutex_;  // For all that follows.
  std::deque<PlannedHistory*> waiting_;
  std::deque<DivergingStep*> unexplained_;
  Status status_;
};

}  // namespace

CheckResult check(Pool& pool, const CheckOptions& options, const std::atomic<bool>& stop) {
  return Checker(pool, options, stop).run();
}

}  // namespace stalemate
