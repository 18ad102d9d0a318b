#include "fuzz/check/check.hpp"

#include <algorithm>
#include <chrono>
#include <deque>
#include <future>
#include <limits>
#include <mutex>
#include <ranges>
#include <thread>
#include <utility>

#include <fmt/format.h>
#include <magic_enum/magic_enum.hpp>

#include "corpus/errors.hpp"
#include "corpus/tables/delivery.hpp"
#include "fuzz/check/hearing.hpp"
#include "fuzz/check/inquest.hpp"
#include "fuzz/check/rows.hpp"
#include "fuzz/triage/laboratory.hpp"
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

struct Appointment {
  History history;
  std::size_t rank = 0;  // Among those of its dtype and path.
  std::optional<Hearing> hearing;
};

std::string label_of(const UserModel& model) { return fmt::format("{}:{}", model.file, model.name); }

class Checker {
 public:
  Checker(Pool& pool, const CheckOptions& options, const std::atomic<bool>& stop)
      : pool_(&pool),
        options_(&options),
        stop_(&stop),
        set_up_cpu_s_(pool.cpu_s()),
        inquest_(pool, options.triage, [this] { return seconds_left(); }) {}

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
    explain_charges();
    pool_->check_alive();
    return gather();
  }

 private:
  [[nodiscard]] double elapsed_s() const {
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
  }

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
    if (failures.size() == options_->dtypes.size()) throw InputError(failures.front());
    for (Appointment& appointment : appointments_) waiting_.push_back(&appointment);
    std::ranges::stable_sort(waiting_, {}, &Appointment::rank);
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
        appointments_.push_back({.history = std::move(history), .rank = rank++});
      }
    }
  }

  Appointment* next() {
    const bool is_spent = !options_->seconds && elapsed_s() > kUsualSeconds &&
                          pool_->cpu_s() - set_up_cpu_s_ - inquest_.cpu_s() > cpu_budget_s_;
    const std::scoped_lock lock(mutex_);
    if (waiting_.empty() || seconds_left() <= 0 || (is_spent && waiting_.front()->rank > 0)) return nullptr;
    Appointment* appointment = waiting_.front();
    waiting_.pop_front();
    return appointment;
  }

  void work() {
    try {
      while (Appointment* appointment = next()) {
        Hearing hearing = hear(*pool_, appointment->history, options_->triage.executor);
        // A run that was cut short in its evidence has given up on calls that it would have judged.
        if (seconds_left() <= 0 && hearing.charges.empty()) return;
        enter(*appointment, std::move(hearing));
        explain_charges();
      }
    } catch (const Abandoned&) {
      return;
    } catch (...) {
      pool_->cancel();
      throw;
    }
  }

  void enter(Appointment& appointment, Hearing hearing) {
    const std::scoped_lock lock(mutex_);
    Hearing& kept = appointment.hearing.emplace(std::move(hearing));
    for (Charge& charge : kept.charges) {
      charge.suspect.seen_s = elapsed_s();
      charges_.push_back(&charge);
    }
    if (kept.judgement.empty()) return;
    const CheckRow& row = kept.charges.empty() ? kept.row : kept.charges.front().rows.front();
    status_.say(fmt::format("{}{}{}, {}: {}", row.path, row.dtype.empty() ? "" : ", ", row.dtype, row.history,
                            kept.charges.empty() ? row.verdict : "diverges"));
  }

  Charge* next_charge() {
    const std::scoped_lock lock(mutex_);
    if (charges_.empty()) return nullptr;
    Charge* charge = charges_.front();
    charges_.pop_front();
    return charge;
  }

  // One thread at a time, so that each suspect is compared with all the findings before it.
  void explain_charges() {
    const std::unique_lock turn(inquest_mutex_, std::try_to_lock);
    if (!turn.owns_lock()) return;
    while (Charge* charge = next_charge()) {
      const std::optional<Finding> finding = inquest_.explain(charge->suspect);
      for (CheckRow& row : charge->rows) {
        if (finding) {
          mark_explained(row, *finding, severity_of(charge->suspect.divergence.kind));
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
      const Verdict& verdict = step.verdict;
      const auto* abstention = std::get_if<Abstain>(&verdict);
      const bool compared = abstention == nullptr || is_rounding(abstention->reason);
      ++(compared ? summary.calls_compared
                  : summary.abstentions[std::string(magic_enum::enum_name(abstention->reason))]);
    }
  }

  CheckResult gather() {
    CheckResult result{
        .line = {.model = label_of(options_->model), .torch_version = pool_->info().torch_version, .notes = notes_},
        .summary = {.elapsed_s = elapsed_s(),
                    .cpu_s = pool_->cpu_s() - set_up_cpu_s_,
                    .triage_cpu_s = inquest_.cpu_s(),
                    .vectorized = !pool_->info().vector_isa.empty(),
                    .target = pool_->info()},
        .reports = inquest_.reports()};
    CheckLine& line = result.line;
    for (const auto& [history, rank, hearing] : appointments_) {
      if (!hearing) {
        const CheckRow heading = heading_of(history);
        line.not_reached.push_back({.path = heading.path, .dtype = heading.dtype, .history = heading.history});
      } else if (!hearing->judgement.empty()) {
        count_steps(hearing->judgement, result.summary);
        ++result.summary.cases_by_backend[route_of(history.subject.options)];
        if (hearing->charges.empty()) line.rows.push_back(hearing->row);
        for (const Charge& charge : hearing->charges)
          line.rows.insert(line.rows.end(), charge.rows.begin(), charge.rows.end());
      }
    }
    line.histories = result.summary.cases;
    line.calls_compared = result.summary.calls_compared;
    line.findings = result.summary.findings = std::ssize(result.reports);
    line.unexpected = std::ranges::count_if(result.reports, [](const FindingReport& report) {
      return report.finding.severity != Severity::minor && !(report.finding.known && report.finding.known->intended);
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
  std::vector<Appointment> appointments_;

  std::mutex inquest_mutex_;
  Inquest inquest_;

  std::mutex mutex_;  // For all that follows.
  std::deque<Appointment*> waiting_;
  std::deque<Charge*> charges_;
  Status status_;
};

}  // namespace

CheckResult check(Pool& pool, const CheckOptions& options, const std::atomic<bool>& stop) {
  return Checker(pool, options, stop).run();
}

}  // namespace stalemate
