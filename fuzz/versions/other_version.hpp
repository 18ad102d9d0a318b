// A PyTorch beside the one under test: a --base, the target without its imports, or a step of a bisection.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <optional>

#include "fuzz/versions/recheck.hpp"
#include "fuzz/versions/replay.hpp"

namespace stalemate {

// Its worker starts when it is first needed. Safe to use from any thread.
class OtherVersion {
 public:
  OtherVersion(PoolOptions options, Executor executor) : options_(std::move(options)), executor_(executor) {}

  // Throws as Pool's constructor does, each time.
  Pool& pool();

  // Null if the worker cannot start.
  Pool* pool_if_usable();

  // The case against agreement, whatever it expects. It is skipped if it cannot run here.
  Replayed run(Case subject);

  // What becomes of a finding here: see `recheck`. It is unclear if the worker cannot start.
  TrialOutcome retry(FindingReport report, const std::atomic<bool>& stop);

  // Ends what is running, and all that is asked for later.
  void cancel();

  [[nodiscard]] const Target& target() const { return options_.target; }
  [[nodiscard]] double cpu_s() const;  // With start-up.

 private:
  PoolOptions options_;
  Executor executor_;
  std::mutex starting_;
  std::unique_ptr<Pool> pool_;
  std::exception_ptr failure_;
  std::atomic<Pool*> started_ = nullptr;
  std::atomic<bool> cancelled_ = false;
};

// Throws InputError if it is the very target, since nothing could then count, and TargetError if it is unusable.
Pool& start_base(OtherVersion& base, const Target& target);

// Those that the base is not expected to have. No divergence that the base gets right can have one of the others.
std::vector<Case> known_issues_beyond(OtherVersion& base, std::vector<Case> issues);

// The options for the same PyTorch, or for another interpreter, with no --import file and no backend required.
PoolOptions without_imports(PoolOptions options, const std::filesystem::path& python = {});

}  // namespace stalemate
