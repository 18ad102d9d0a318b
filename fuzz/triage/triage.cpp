#include "fuzz/triage/triage.hpp"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <exception>
#include <limits>
#include <mutex>
#include <thread>
#include <utility>

#include "corpus/errors.hpp"
#include "fuzz/triage/casebook.hpp"
#include "fuzz/triage/docket.hpp"
#include "fuzz/triage/investigation.hpp"
#include "reports/storage/finding_store.hpp"

namespace stalemate {
namespace {

constexpr double kNever = std::numeric_limits<double>::infinity();

// More suspects at once than this would mostly be the same bugs, found before either could tell the other.
constexpr int kMostThreads = 8;

// With less time left than this, a suspect would give only an unreduced finding. A short campaign settles for that.
constexpr double kLeastSeconds = 25;

double now_s() { return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count(); }

}  // namespace

class Triage::State {
 public:
  State(Pool& pool, TriageOptions options) : pool_(pool), options_(std::move(options)) {
    for (const FindingReport& report : options_.earlier) casebook_.add(report.finding, report.reduced);
    for (int count = std::clamp(options_.jobs, 1, kMostThreads); count > 0; --count)
      threads_.emplace_back([this] { work(); });
  }
  State(const State&) = delete;
  State& operator=(const State&) = delete;
  ~State() { stop(); }

  void stop() {
    update([&] { stop_ = true; });
    threads_.clear();
  }

  std::vector<std::string> take_errors() {
    const std::scoped_lock lock(mutex_);
    return std::exchange(errors_, {});
  }

  void offer(Suspect suspect) {
    DocketEntry entry(std::move(suspect));
    update([&] {
      ++offered_;
      docket_.add(std::move(entry));
    });
  }

  void learn(const FindingReport& report) {
    casebook_.add(report.finding, report.reduced);
    update([&] { docket_.sweep(); });
  }

  std::set<std::uint64_t> unsettled() const {
    const std::scoped_lock lock(mutex_);
    return docket_.unsettled();
  }

  void allow(double cpu_s, double familiar_cpu_s) {
    update([&] {
      allowed_cpu_s_ = cpu_s;
      allowed_familiar_cpu_s_ = familiar_cpu_s;
    });
  }

  void finish_within(double seconds) {
    update([&] {
      deadline_s_ = now_s() + seconds;
      least_s_ = std::min(kLeastSeconds, seconds / 3);
    });
  }

  std::vector<FindingReport> take_new() {
    const std::scoped_lock lock(mutex_);
    if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
    return std::exchange(fresh_, {});
  }

  TriageCounts counts() const {
    const std::scoped_lock lock(mutex_);
    return {.offered = offered_,
            .repeats = docket_.repeats(),
            .unconfirmed = unconfirmed_,
            .untriaged = offered_ - docket_.repeats() - unconfirmed_ - found_,
            .active = active_,
            .idle = active_ == 0 && docket_.empty(),
            .cpu_s = cpu_s_};
  }

 private:
  template <class Change>
  void update(const Change& change) {
    const std::scoped_lock lock(mutex_);
    change();
    changed_.notify_all();
  }

  [[nodiscard]] double seconds_left() const { return stop_ ? 0 : deadline_s_ - now_s(); }

  [[nodiscard]] Docket::Among affordable() const {
    return familiar_cpu_s_ < allowed_familiar_cpu_s_ ? Docket::Among::all : Docket::Among::unfamiliar;
  }

  [[nodiscard]] bool may_begin() const {
    return cpu_s_ < allowed_cpu_s_ && docket_.has_any(affordable()) && seconds_left() > least_s_;
  }

  std::optional<DocketEntry> wait_for_suspect() {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return stop_ || may_begin(); });
    if (stop_) return std::nullopt;
    ++active_;
    return docket_.take(affordable());
  }

  void work() {
    while (const std::optional<DocketEntry> entry = wait_for_suspect()) {
      try {
        handle(*entry);
      } catch (const Abandoned&) {
        update([&] { --active_; });
      } catch (const InputError&) {
        fail();
      } catch (const TargetError&) {
        fail();
      } catch (const std::exception& error) {
        update([&] {
          --active_;
          docket_.give_up(*entry);
          errors_.emplace_back(error.what());
        });
      }
    }
  }

  void fail() {
    update([&] {
      --active_;
      failure_ = std::current_exception();
    });
  }

  void handle(const DocketEntry& entry) {
    Laboratory laboratory(pool_, options_.executor, stop_, cpu_s_);
    const Conclusion conclusion =
        conclude(entry.suspect, laboratory, casebook_, options_, [this] { return seconds_left(); });
    const auto* report = std::get_if<FindingReport>(&conclusion);
    if (report != nullptr) save_finding(options_.campaign, *report);
    update([&] {
      --active_;
      docket_.close(entry, conclusion);
      if (std::holds_alternative<Unconfirmed>(conclusion)) ++unconfirmed_;
      if (report == nullptr || report->finding.known) familiar_cpu_s_ += laboratory.cpu_s();
      if (report == nullptr) return;
      ++found_;
      fresh_.push_back(*report);
    });
  }

  Pool& pool_;
  const TriageOptions options_;
  Casebook casebook_;
  std::atomic<bool> stop_ = false;
  std::atomic<double> cpu_s_ = 0;
  std::atomic<double> deadline_s_ = kNever;

  mutable std::mutex mutex_;  // For all that follows.
  std::condition_variable changed_;
  Docket docket_{casebook_, Precedents(options_.known_issues, pool_.info().torch_version)};
  double allowed_cpu_s_ = 0;
  double familiar_cpu_s_ = 0;  // Spent on suspects that gave nothing new.
  double allowed_familiar_cpu_s_ = 0;
  double least_s_ = 0;
  std::int64_t offered_ = 0;
  std::int64_t unconfirmed_ = 0;
  std::int64_t found_ = 0;
  int active_ = 0;
  std::vector<FindingReport> fresh_;
  std::vector<std::string> errors_;
  std::exception_ptr failure_;

  std::vector<std::jthread> threads_;  // Last, so that they end before what they use.
};

Triage::Triage(Pool& pool, TriageOptions options) : state_(std::make_unique<State>(pool, std::move(options))) {}
Triage::~Triage() = default;

void Triage::offer(Suspect suspect) { state_->offer(std::move(suspect)); }
void Triage::learn(const FindingReport& report) { state_->learn(report); }
std::set<std::uint64_t> Triage::unsettled() const { return state_->unsettled(); }
void Triage::stop() { state_->stop(); }
std::vector<std::string> Triage::take_errors() { return state_->take_errors(); }
void Triage::allow(double cpu_s, double familiar_cpu_s) { state_->allow(cpu_s, familiar_cpu_s); }
void Triage::finish_within(double seconds) { state_->finish_within(seconds); }
std::vector<FindingReport> Triage::take_new() { return state_->take_new(); }
TriageCounts Triage::counts() const { return state_->counts(); }

std::optional<FindingReport> investigate(Pool& pool, const TriageOptions& options, const Case& subject) {
  const std::atomic<bool> stop = false;
  std::atomic<double> cpu_s = 0;
  Laboratory laboratory(pool, options.executor, stop, cpu_s);
  Casebook casebook;
  try {
    const Reading reading = laboratory.run(Experiment{.subject = subject});
    const Divergence* divergence = main_divergence(reading.judgement);
    if (divergence == nullptr) return std::nullopt;
    Conclusion conclusion =
        conclude({.subject = subject, .divergence = *divergence}, laboratory, casebook, options, [] { return kNever; });
    auto* report = std::get_if<FindingReport>(&conclusion);
    return report == nullptr ? std::nullopt : std::optional(std::move(*report));
  } catch (const Abandoned&) {
    pool.check_alive();
    return std::nullopt;
  }
}

}  // namespace stalemate
