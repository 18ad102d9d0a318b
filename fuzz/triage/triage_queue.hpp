// Runs the pipeline on a campaign's divergences, in the background and within a share of the CPU.
#pragma once

#include <array>
#include <condition_variable>
#include <cstdint>
#include <exception>
#include <map>
#include <set>
#include <string>
#include <thread>
#include <tuple>
#include <vector>

#include "fuzz/triage/pipeline.hpp"

namespace stalemate {

struct TriageCounts {
  std::int64_t repeats = 0;
  std::int64_t unconfirmed = 0;
  std::int64_t on_base = 0;
  std::int64_t untriaged = 0;          // Waiting, under way, or dropped from a full queue.
  int active = 0;                      // Cases under way.
  bool idle = true;                    // None is under way or waiting.
  int active_on_subject = 0;           // Those of them that are not set aside.
  double cpu_s = 0;                    // Up to date for those under way too, reproducer runs included.
  std::array<int, 3> calls_waiting{};  // The cases with direct calls that wait, by their Severity.
};

// Each class of cases waits for all those before it.
enum class Precedence : std::uint8_t {
  first,  // It is from a sweep, or only the imports or the user's backend get it wrong.
  usual,
  aside,  // The campaign is not about it.
};

// Safe to use from any thread.
class TriageQueue {
 public:
  TriageQueue(Pool& pool, const TriageOptions& options);
  TriageQueue(const TriageQueue&) = delete;
  TriageQueue& operator=(const TriageQueue&) = delete;
  ~TriageQueue() { stop(); }

  // Where a run can tell whether PyTorch goes wrong alike without the imports or the user's backend, that decides the
  // precedence.
  void offer(FailingCase failing, Precedence precedence = Precedence::usual);

  // From now on, what has the cause of this finding, which was made elsewhere, is a repeat.
  void learn(const FindingReport& report) { pipeline_.learn(report); }

  // The fingerprints of the cases that wait, are under way, or were under way when triage stopped or failed.
  [[nodiscard]] std::set<std::uint64_t> unsettled() const;

  // No further case of a Precedence is begun while triage has used so many CPU seconds in all. They start at zero.
  void allow(std::array<double, 3> cpu_s);
  void allow(double cpu_s) { allow({cpu_s, cpu_s, cpu_s}); }

  // No case is begun while so many are under way that are not set aside.
  void limit_active(int cases);

  // The campaign ends in this many seconds. Reductions stop in time for their findings to be written.
  void finish_within(double seconds);

  // Abandons what is under way, and returns once no further finding can be saved. Cancel the pool first.
  void stop();

  // One message for each case, since the last call, that was given up for a bug in Stalemate.
  std::vector<std::string> take_errors();

  // The findings saved since the last call. Rethrows a failure to save one.
  std::vector<FindingReport> take_new();

  [[nodiscard]] TriageCounts counts() const;
  [[nodiscard]] Tally base_bugs() const { return pipeline_.references().base_bugs(); }

 private:
  // Cases that are alike in kind, backend and symptom are likely to end alike.
  using Profile = std::tuple<Kind, std::string, std::string>;
  struct Entry {
    FailingCase failing;
    std::uint64_t id = 0;  // Its case's fingerprint.
    Profile profile;
    double priority = 0;
    bool has_calls = false;
    bool needs_comparison = false;
    Precedence precedence = Precedence::usual;

    [[nodiscard]] bool is_aside() const { return precedence == Precedence::aside; }
  };

  template <class Change>
  void update(const Change& change);
  [[nodiscard]] double seconds_left() const;
  [[nodiscard]] double priority_of(const Entry& entry) const;
  std::optional<Entry> wait_for_case();
  [[nodiscard]] bool may_begin(const Entry& entry) const;
  void handle(const Entry& entry);
  void advance(Entry entry);
  void compare(Entry entry);
  void follow_up(const Entry& entry);

  std::atomic<bool> stop_ = false;
  std::atomic<double> deadline_s_ = std::numeric_limits<double>::infinity();
  Pipeline pipeline_;

  mutable std::mutex mutex_;  // For all that follows.
  std::condition_variable changed_;
  std::vector<Entry> queue_;
  std::set<std::uint64_t> taken_;
  std::map<Profile, double> retry_penalty_;
  TriageCounts counts_;
  std::array<double, 3> allowed_cpu_s_{};
  int most_active_ = std::numeric_limits<int>::max();
  std::size_t reports_taken_ = 0;
  std::vector<std::string> errors_;
  std::exception_ptr failure_;

  std::vector<std::jthread> threads_;  // Last, so that they end before what they use.
};

}  // namespace stalemate
