// Runs scripts on a target, many at once, in children of one warmed Python process.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <future>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "harness/emitter/script.hpp"
#include "harness/focus.hpp"
#include "harness/observation.hpp"
#include "harness/target.hpp"

namespace stalemate {

enum class Executor : std::uint8_t {
  fast,   // Kernels of many jobs are built together. Stock where the target does not fit the hooks.
  stock,  // PyTorch as it comes.
};

// The scripts run in order, each from the starting state of every knob and compiler setting, and each with graph
// caches of its own, empty at first and in folders that it may clear. Nothing of one job reaches another.
struct Job {
  std::vector<Script> scripts;
  Executor executor = Executor::fast;
  bool clean_process = false;  // Runs in a process that runs no other job, before or after, so it may patch PyTorch.
  bool urgent = false;         // Someone waits on it: it goes to the head of the queue, and its kernels wait less.
  bool followed = false;       // Another urgent job will probably follow at once, so its core is kept for a moment.
  bool coverage = false;
  std::chrono::seconds time_limit{60};  // On its own running, not on waiting for a core or for a shared build.
};

struct JobResult {
  std::vector<Observation> observations;  // One for each script.
  // Lines of PyTorch's compiler that the job reached, as ids that are the same in every run on this target. A line
  // that the warm-up or an earlier job has reached may be left out.
  std::vector<std::uint64_t> lines;
  double cpu_s = 0;  // With its share of the kernel builds.
};

struct PoolOptions {
  Target target;
  int jobs = 1;               // Busy cores.
  bool warm_inductor = true;  // False starts sooner, for runs that will not use Inductor.
  bool coverage = false;      // Whether jobs may ask for it.
  std::string knob_reset;     // See emit_knob_reset and emit_knob_probe.
  std::string knob_probe;
  bool control = true;  // False for a PyTorch that has just passed it in another pool.
  FocusRequest focus;   // It needs `coverage`.
};

// What the fast executor has built so far.
struct BuildTotals {
  std::int64_t batches = 0;
  std::int64_t kernels = 0;
  std::int64_t failed_kernels = 0;  // Each sent its jobs to the stock executor.
  double cpu_s = 0;
};

// Safe to use from any thread. No process outlives it, or the program.
class Pool {
 public:
  // Returns once the target is ready. Throws TargetError if it is unusable, and InputError if an import fails.
  explicit Pool(const PoolOptions& options);
  Pool(const Pool&) = delete;
  Pool& operator=(const Pool&) = delete;
  ~Pool();

  [[nodiscard]] const TargetInfo& info() const;
  [[nodiscard]] const std::vector<FocusedFunction>& focus() const;

  // How many jobs should be in flight to keep the cores busy and the kernel batches full.
  [[nodiscard]] int capacity() const;

  // `done` is called exactly once, on the pool's thread or on the caller's. It may submit, and must not wait on a job.
  void submit(Job job, std::function<void(JobResult)> done);
  std::future<JobResult> submit(Job job);
  JobResult run(Job job) { return submit(std::move(job)).get(); }

  // Ends every job now, and each later one at once, with NotRun for the scripts that had not finished.
  void cancel();

  // Throws TargetError if the worker has died, after which the pool behaves as if cancelled.
  void check_alive() const;

  // The CPU time of all of the target's processes so far, compilers and start-up included.
  [[nodiscard]] double cpu_s() const;
  [[nodiscard]] BuildTotals build_totals() const;

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace stalemate
