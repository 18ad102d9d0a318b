// Turns a campaign's divergences into findings, in the background and within a share of the CPU.
#pragma once

#include <cstdint>
#include <filesystem>
#include <limits>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "harness/pool/pool.hpp"
#include "oracles/verdict.hpp"
#include "reports/finding.hpp"

namespace stalemate {

using Counters = decltype(StepObservation::counters);

// A valid case that diverged during the search.
struct Suspect {
  Case subject;
  Divergence divergence;
  double seen_s = 0;
  Counters counters;  // The compiled side's, at the diverging step. With them, what looks stale goes first.
};

struct TriageOptions {
  Target target;
  std::filesystem::path campaign;      // Each finding is saved here.
  std::vector<Case> known_issues;      // Cases with an `issue`.
  std::vector<FindingReport> earlier;  // What the campaign had found before it was resumed.
  Executor executor = Executor::fast;  // For reduction. Findings are always confirmed on stock.
  int jobs = 1;
};

struct TriageCounts {
  std::int64_t offered = 0;
  std::int64_t repeats = 0;
  std::int64_t unconfirmed = 0;
  std::int64_t untriaged = 0;  // Waiting, under way, or dropped from a full queue.
  int active = 0;              // Suspects under way.
  bool idle = true;            // None is under way or waiting.
  double cpu_s = 0;            // Up to date for those under way too, reproducer runs included.
};

// Safe to use from any thread. The most novel suspect goes first, and a repeat is recognised before it is reduced.
class Triage {
 public:
  Triage(Pool& pool, TriageOptions options);
  Triage(const Triage&) = delete;
  Triage& operator=(const Triage&) = delete;
  ~Triage();  // Stops.

  void offer(Suspect suspect);

  // From now on, what has the cause of this finding, which was made elsewhere, is a repeat.
  void learn(const FindingReport& report);

  // The fingerprints of the suspects that wait, are under way, or were under way when triage stopped or failed.
  [[nodiscard]] std::set<std::uint64_t> unsettled() const;

  // No further suspect is begun while triage has used `cpu_s` in all, which starts at zero. None that looks like a
  // repeat or a known issue is begun while those that proved to be such have used `familiar_cpu_s`.
  void allow(double cpu_s, double familiar_cpu_s = std::numeric_limits<double>::infinity());

  // The campaign ends in this many seconds. Reductions stop in time for their findings to be written.
  void finish_within(double seconds);

  // Abandons what is under way, and returns once no further finding can be saved. Cancel the pool first.
  void stop();

  // One message for each suspect, since the last call, that was given up for a bug in Stalemate.
  std::vector<std::string> take_errors();

  // The findings saved since the last call. Rethrows a failure to save one.
  std::vector<FindingReport> take_new();

  [[nodiscard]] TriageCounts counts() const;

 private:
  class State;
  std::unique_ptr<State> state_;
};

// Triages one case to the end, and saves nothing. Empty if it does not diverge.
std::optional<FindingReport> investigate(Pool& pool, const TriageOptions& options, const Case& subject);

}  // namespace stalemate
