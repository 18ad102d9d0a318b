// One run of `stalemate fuzz`.
#pragma once

#include <atomic>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "fuzz/aim/aiming.hpp"
#include "harness/pool/pool.hpp"
#include "reports/finding.hpp"
#include "reports/summary.hpp"

namespace stalemate {

struct CampaignOptions {
  Target target;
  std::filesystem::path folder;
  std::optional<double> seconds;      // For search and triage, not for set-up.
  std::optional<std::int64_t> cases;  // For this run's search. Triage then finishes what that has met.
  bool drain = false;                 // No search: triage finishes what earlier runs have left.
  std::string job_id;                 // Runs with the same one share the two limits above.
  std::optional<std::int64_t> shard;  // It then writes only in a folder of its own, inside `folder`.
  bool recheck = false;               // Rechecks every finding, and not only those that this build has yet to see.
  std::uint64_t seed = 0;
  int jobs = 1;
  std::optional<std::string> backend;  // Without one, eager, aot_eager and inductor share the time.
  std::optional<Path> path;            // Without it and a backend, the paths beside compile get a little of the time.
  Executor executor = Executor::fast;
  bool guided = true;  // False generates blindly: no corpus, no choice among candidates, fixed backend shares.
  std::vector<Case> seeds;
  std::vector<Case> known_issues;
  AimOptions aim;
  std::filesystem::path base;  // The interpreter of --base, or empty.
};

struct CampaignResult {
  std::filesystem::path folder;
  Summary summary;
  std::vector<FindingReport> reports;  // All in the folder.
  bool found_new = false;              // A silent or loud finding is new and no known issue, or was fixed and is back.
};

// Gives a flag that asks the campaign to stop. It is called once set-up is over: until then there is nothing to save,
// and a signal should end the process in the usual way.
using WatchForStop = std::function<const std::atomic<bool>&()>;

// Runs until a limit is reached or it is asked to stop, with progress on standard error. It can be called only once in
// a process, because libFuzzer cannot be started twice.
CampaignResult run_campaign(const CampaignOptions& options, const WatchForStop& watch_for_stop);

}  // namespace stalemate
