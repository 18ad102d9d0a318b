#include "fuzz/run/experiments.hpp"

#include <algorithm>
#include <future>
#include <memory>
#include <utility>

#include <fmt/format.h>

#include "corpus/storage/codec.hpp"
#include "fuzz/run/case_run.hpp"
#include "harness/emitter/device.hpp"
#include "oracles/elements.hpp"
#include "oracles/paths.hpp"

namespace stalemate {
namespace {

// A larger tensor is fed with its first elements, repeated. That keeps cases quick to emit and to copy.
constexpr std::size_t kMostSampled = 1024;

std::future<CaseResult> begin(Pool& pool, const Case& subject, const RunOptions& options) {
  const auto promise = std::make_shared<std::promise<CaseResult>>();
  run_case(pool, subject, options, [promise](CaseResult case_result) { promise->set_value(std::move(case_result)); });
  return promise->get_future();
}

RunResult result_of(CaseResult case_result) {
  if (was_cancelled(case_result)) throw Abandoned();
  for (StepObservation& step : case_result.compiled.steps) step.values.clear();
  return {.judgement = std::move(case_result.judgement), .steps = std::move(case_result.compiled.steps)};
}

std::vector<Number> numbers_of(const TensorData* tensor) {
  const std::optional<Elements> elements = tensor == nullptr ? std::nullopt : Elements::of(*tensor);
  std::vector<Number> numbers;
  for (std::size_t index = 0; elements && index < std::min(elements->size(), kMostSampled); ++index) {
    const Real real = elements->at(index).real();
    const bool whole = elements->is_discrete();
    numbers.push_back(whole ? Number(static_cast<std::int64_t>(real)) : Number(static_cast<double>(real)));
  }
  return numbers;
}

}  // namespace

std::int64_t counted(const RunResult& result, std::size_t step, const std::string& counter) {
  const auto found = std::ranges::find(result.steps, step, &StepObservation::step);
  return found != result.steps.end() && found->counters.contains(counter) ? found->counters.at(counter) : 0;
}

std::vector<RunResult> ExperimentRunner::run(const std::vector<Experiment>& experiments) {
  if (stop_) throw Abandoned();
  std::vector<Key> keys;
  std::map<Key, std::future<CaseResult>> running;
  for (const auto& [subject, variant] : experiments) {
    const Key& key = keys.emplace_back(fingerprint(subject), variant.compile_from, variant.at_start,
                                       variant.before_each_call, variant.after_start);
    if (results_.contains(key) || running.contains(key)) continue;
    // What `at_start` patches would otherwise stay behind for the next job.
    running[key] =
        begin(pool_, subject,
              {.executor = executor_, .clean_process = !variant.at_start.empty(), .urgent = true, .variant = variant});
    if (subject.program.model) running[key].wait();  // Each run holds all of the model's weights.
  }
  for (auto& [key, future] : running) {
    CaseResult case_result = future.get();
    charge(case_result.cpu_s);
    results_[key] = result_of(std::move(case_result));
  }
  std::vector<RunResult> results;
  results.reserve(keys.size());
  for (const Key& key : keys) results.push_back(results_.at(key));
  return results;
}

std::optional<FailingCase> ExperimentRunner::showing(Case subject, const Divergence& wanted) {
  const RunResult result = run(Experiment{.subject = subject});
  const Divergence* found = find_symptom(result.judgement, wanted);
  return found == nullptr ? std::nullopt : std::optional(FailingCase{std::move(subject), *found});
}

std::vector<TrialOutcome> ExperimentRunner::outcomes(const std::vector<Experiment>& experiments,
                                                     const Divergence& wanted) {
  std::vector<TrialOutcome> found;
  for (const RunResult& result : run(experiments)) found.push_back(outcome_of(result.judgement, wanted));
  return found;
}

RunResult ExperimentRunner::run_afresh(const Case& subject, Executor executor) {
  if (stop_) throw Abandoned();
  CaseResult case_result = run_case(pool_, subject, {.executor = executor, .clean_process = true, .urgent = true});
  charge(case_result.cpu_s);
  return result_of(std::move(case_result));
}

Samples ExperimentRunner::sample(const Case& subject) {
  const std::size_t results = subject.program.main.results.size();
  Samples samples;
  for (const StepObservation& step : run_script(emit_eager(subject, {}, device())).steps) {
    auto& call = samples.emplace_back();
    for (std::size_t index = 0; index < results; ++index) {
      call.push_back(numbers_of(tensor_at(step, results == 1 ? "result" : fmt::format("result[{}]", index))));
    }
  }
  return samples;
}

void ExperimentRunner::check_not_cancelled() { run_script({.parts = {"pass\n"}}); }

void ExperimentRunner::charge(double cpu_s) {
  cpu_s_ += cpu_s;
  total_cpu_s_ += cpu_s;
}

Observation ExperimentRunner::run_script(Script script, std::chrono::seconds time_limit) {
  if (stop_) throw Abandoned();
  JobResult result = pool_.run({.scripts = {std::move(script)},
                                .executor = executor_,
                                .urgent = true,
                                .followed = true,
                                .time_limit = time_limit});
  charge(result.cpu_s);
  if (std::holds_alternative<NotRun>(result.observations.at(0).ending)) throw Abandoned();
  return std::move(result.observations.front());
}

}  // namespace stalemate
