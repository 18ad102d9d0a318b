// Runs the experiments of one investigation, remembers their results and counts their cost.
#pragma once

#include <atomic>
#include <cstdint>
#include <exception>
#include <map>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "fuzz/reduce/passes.hpp"
#include "harness/emitter/emitter.hpp"
#include "harness/pool/pool.hpp"

namespace stalemate {

// The pool was cancelled, so nothing that was learnt since then can be trusted.
struct Abandoned : std::exception {};

struct Experiment {
  Case subject;
  CompiledVariant variant;
};

struct RunResult {
  Judgement judgement;
  std::vector<StepObservation> steps;  // Of the compiled side, without their values.
};

// How far a counter such as "stats.unique_graphs" moved at a step.
std::int64_t counted(const RunResult& result, std::size_t step, const std::string& counter);

// For one thread. Whatever runs something throws Abandoned once the pool is cancelled or `stop` is set.
class ExperimentRunner {
 public:
  // All CPU time is added to `total_cpu_s` as it is spent.
  ExperimentRunner(Pool& pool, Executor executor, const std::atomic<bool>& stop, std::atomic<double>& total_cpu_s)
      : pool_(pool), executor_(executor), stop_(stop), total_cpu_s_(total_cpu_s) {}

  // All at once, so that their kernels are built together. An experiment that has been run before is not run again.
  std::vector<RunResult> run(const std::vector<Experiment>& experiments);
  RunResult run(const Experiment& experiment) { return run(std::vector{experiment}).front(); }

  // The case with its own divergence, if that has the symptom of `wanted`.
  std::optional<FailingCase> showing(Case subject, const Divergence& wanted);

  // What becomes of `wanted` in each experiment.
  std::vector<TrialOutcome> outcomes(const std::vector<Experiment>& experiments, const Divergence& wanted);

  // A new run in a clean process, whatever has been run before.
  RunResult run_afresh(const Case& subject, Executor executor = Executor::stock);

  Samples sample(const Case& subject);

  Observation run_script(Script script, std::chrono::seconds time_limit = Job{}.time_limit);

  void check_not_cancelled();
  void charge(double cpu_s);
  [[nodiscard]] double cpu_s() const { return cpu_s_; }
  [[nodiscard]] const TargetInfo& target() const { return pool_.info(); }
  [[nodiscard]] Device device() const { return Device(target().device); }

 private:
  using Key = std::tuple<std::uint64_t, std::size_t, std::string, std::string, std::string>;

  Pool& pool_;
  Executor executor_;
  const std::atomic<bool>& stop_;
  std::atomic<double>& total_cpu_s_;
  double cpu_s_ = 0;
  std::map<Key, RunResult> results_;
};

}  // namespace stalemate
