#include "fuzz/run/case_run.hpp"

#include <chrono>
#include <future>
#include <memory>
#include <ranges>
#include <utility>

#include "fuzz/run/reference_runs.hpp"
#include "harness/emitter/device.hpp"
#include "oracles/judge.hpp"

namespace stalemate {
namespace {

// A slow compile on a busy machine is not a hang, so a run that times out gets a second chance, this much longer.
constexpr int kPatience = 2;
// AOTInductor builds a whole library in the job itself, with no shared build to wait for.
constexpr int kAotiSlowness = 2;

// One case on its way to a verdict. The job in flight keeps it alive.
class CaseRun : public std::enable_shared_from_this<CaseRun> {
 public:
  CaseRun(Pool& pool, Case subject, RunOptions options, std::function<void(CaseResult)> done)
      : pool_(pool), subject_(std::move(subject)), options_(std::move(options)), done_(std::move(done)) {}

  void run_both_sides() {
    Job job{.scripts = {emit_eager(subject_, {}, device()), emit_compiled(subject_, options_.variant, device())},
            .executor = options_.executor,
            .clean_process = options_.clean_process,
            .urgent = options_.urgent,
            .coverage = options_.coverage};
    submit(std::move(job), &CaseRun::take_both_sides);
  }

  void resume(CaseResult result) {
    result_ = std::move(result);
    decide();
  }

 private:
  [[nodiscard]] Device device() const { return Device(pool_.info().device); }

  [[nodiscard]] std::chrono::seconds time_limit(std::chrono::seconds usual) const {
    if (subject_.options.path == Path::aoti) usual *= kAotiSlowness;
    if (subject_.program.model) usual = kModelTimeLimit;
    return options_.time_limit.value_or(usual) * (timed_out_before_ ? kPatience : 1);
  }

  void submit(Job job, void (CaseRun::*take)(JobResult)) {
    job.followed = options_.urgent;
    job.time_limit = time_limit(job.time_limit);
    pool_.submit(std::move(job), [self = shared_from_this(), take](JobResult result) {
      self->result_.cpu_s += result.cpu_s;
      std::invoke(take, *self, std::move(result));
    });
  }

  void take_both_sides(JobResult result) {
    result_.eager = std::move(result.observations.at(0));
    result_.compiled = std::move(result.observations.at(1));
    result_.lines.insert(result_.lines.end(), result.lines.begin(), result.lines.end());
    const bool timed_out = std::holds_alternative<TimedOut>(result_.compiled.ending);
    if (timed_out && !std::exchange(timed_out_before_, true)) return run_both_sides();
    decide();
  }

  void decide() {
    result_.judgement = judge(subject_, result_.eager, result_.compiled, result_.evidence);
    planned_ = plan_reference_runs(subject_, options_.variant, result_.judgement, device());
    if (!planned_.empty()) return fetch_evidence();
    if (!options_.keep_evidence) result_.evidence = {};
    done_(std::move(result_));
  }

  // Evidence is urgent because it is cheap, and the case holds its observations in memory until it comes.
  void fetch_evidence() {
    Job job{.executor = options_.executor, .urgent = true};
    for (ReferenceRun& run : planned_) {
      job.scripts.push_back(std::move(run.script));
      job.clean_process |= run.is_compiled && options_.clean_process;
    }
    submit(std::move(job), &CaseRun::take_evidence);
  }

  void take_evidence(JobResult result) {
    for (auto&& [run, observation] : std::views::zip(planned_, result.observations)) {
      run.keep(result_.evidence, std::move(observation));
    }
    decide();
  }

  Pool& pool_;
  Case subject_;
  RunOptions options_;
  std::function<void(CaseResult)> done_;
  CaseResult result_;
  std::vector<ReferenceRun> planned_;
  bool timed_out_before_ = false;
};

// `start` gets the function that takes the result.
CaseResult wait_for(const auto& start) {
  // Shared, because the pool's thread may still be inside set_value when the wait ends.
  const auto promise = std::make_shared<std::promise<CaseResult>>();
  std::future<CaseResult> future = promise->get_future();
  start([promise](CaseResult case_result) { promise->set_value(std::move(case_result)); });
  return future.get();
}

}  // namespace

bool shows_its_operators(const Judgement& judgement) {
  if (judgement.empty() || !was_compared(judgement.front())) return false;
  const auto* divergence = std::get_if<Divergence>(&judgement.front().verdict);
  return divergence == nullptr || severity_of(divergence->kind) != Severity::loud;
}

bool was_cancelled(const CaseResult& case_result) {
  const bool eager_finished = std::holds_alternative<Finished>(case_result.eager.ending);
  return std::holds_alternative<NotRun>(eager_finished ? case_result.compiled.ending : case_result.eager.ending);
}

void run_case(Pool& pool, Case subject, const RunOptions& options, std::function<void(CaseResult)> done) {
  std::make_shared<CaseRun>(pool, std::move(subject), options, std::move(done))->run_both_sides();
}

CaseResult run_case(Pool& pool, Case subject, const RunOptions& options) {
  return wait_for([&](auto done) { run_case(pool, std::move(subject), options, std::move(done)); });
}

CaseResult judge_again(Pool& pool, Case subject, CaseResult result) {
  return wait_for([&](auto done) {
    std::make_shared<CaseRun>(pool, std::move(subject), RunOptions{.keep_evidence = true}, std::move(done))
        ->resume(std::move(result));
  });
}

}  // namespace stalemate
