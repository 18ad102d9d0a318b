// One run of `stalemate fuzz`.
#pragma once

#include <atomic>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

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
  bool recheck = false;  // Rechecks every finding, and not only those that this PyTorch version has yet to see.
  std::uint64_t seed = 0;
  int jobs = 1;
  std::optional<std::string> backend;  // Without one, eager, aot_eager and inductor share the time.
  std::optional<Path> path;            // Without it and a backend, the paths beside compile get a little of the time.
  Executor executor = Executor::fast;
  bool guided = true;  // False generates blindly: no corpus, no choice among candidates, fixed backend shares.
  std::vector<Case> seeds;
  std::vector<Case> known_issues;
};

struct CampaignResult {
  std::filesystem::path folder;
  Summary summary;
  std::vector<FindingReport> reports;  // All in the folder.
  bool found_new = false;              // This run made a silent or loud finding that matches no known issue.
};

// Runs until a limit is reached or `stop` is set, with progress on standard error. Once in a process, because libFuzzer
// cannot be started twice.
CampaignResult run_campaign(const CampaignOptions& options, const std::atomic<bool>& stop);

}  // namespace stalemate
