#include "fuzz/run/case_run.hpp"

#include <algorithm>
#include <chrono>
#include <future>
#include <iterator>
#include <memory>
#include <utility>

#include "harness/emitter/device.hpp"
#include "oracles/judge.hpp"

namespace stalemate {
namespace {

// With the two wider runs, this many nudged ones explain most differences, at a third of the cost of them all.
constexpr std::size_t kFirstNudgedRuns = 2;

// A slow compile on a busy machine is not a hang, so a run that times out gets a second chance, this much longer.
constexpr int kPatience = 2;
// AOTInductor builds a whole library in the job itself, with no shared build to wait for.
constexpr int kAotiSlowness = 2;

// Any that no call's inputs are drawn under.
constexpr int kOtherSeed = 1000;

// One case on its way to a verdict. The job in flight keeps it alive.
class CaseRun : public std::enable_shared_from_this<CaseRun> {
 public:
  CaseRun(Pool& pool, Case subject, RunOptions options, std::function<void(CaseResult)> done)
      : pool_(pool), subject_(std::move(subject)), options_(std::move(options)), done_(std::move(done)) {}

  void run_both_sides() {
    Job job{.scripts = {emit_eager(subject_), emit_compiled(subject_, options_.variant)},
            .executor = options_.executor,
            .clean_process = options_.clean_process,
            .urgent = options_.urgent,
            .coverage = options_.coverage};
    if (subject_.options.path == Path::aoti) job.time_limit *= kAotiSlowness;
    if (timed_out_before_) job.time_limit *= kPatience;
    submit(std::move(job), &CaseRun::take_both_sides);
  }

 private:
  void submit(Job job, void (CaseRun::*take)(JobResult)) {
    job.followed = options_.urgent;
    if (subject_.program.model) job.time_limit = kModelTimeLimit;
    for (Script& script : job.scripts) script = on_device(std::move(script), pool_.info().device);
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
    result_.judgement = judge(subject_, result_.eager, result_.compiled, evidence_);
    if (needs_evidence(result_.judgement, evidence_)) return fetch_evidence();
    if (options_.keep_evidence) result_.evidence = std::move(evidence_);
    done_(std::move(result_));
  }

  // Evidence is urgent because it is cheap, and the case holds its observations in memory until it comes.
  void fetch_evidence() {
    Job job{.executor = options_.executor, .urgent = true};
    const bool first = !evidence_.referee;
    if (first) {
      job.scripts = {emit_eager(subject_, {.precision = Precision::float64}),
                     emit_eager(subject_, {.precision = Precision::float32})};
    }
    const bool is_model = subject_.program.model.has_value();
    if (first && is_model) {
      job.scripts.insert(job.scripts.end(), {emit_eager(subject_, {.fill = 0}), emit_eager(subject_, {.fill = 1}),
                                             emit_eager(subject_, {.fill = 0, .reseed = kOtherSeed})});
    }
    for (std::size_t run = evidence_.nudged.size(); run < (first ? kFirstNudgedRuns : kNudgedRuns); ++run) {
      const int pattern = static_cast<int>(run);
      job.scripts.push_back(
          is_model ? emit_eager(subject_, {.nudge = pattern, .fill = pattern + 2, .reseed = kOtherSeed + pattern + 1})
                   : emit_eager(subject_, {.nudge = pattern}));
    }
    submit(std::move(job), &CaseRun::take_evidence);
  }

  void take_evidence(JobResult result) {
    auto next = result.observations.begin();
    if (!evidence_.referee) {
      evidence_.referee = std::move(*next++);
      evidence_.widened = std::move(*next++);
      if (subject_.program.model) {
        evidence_.unnudged = std::move(*next++);
        evidence_.refilled = std::move(*next++);
        evidence_.reseeded.push_back(std::move(*next++));
      }
    }
    std::move(next, result.observations.end(), std::back_inserter(evidence_.nudged));
    decide();
  }

  Pool& pool_;
  Case subject_;
  RunOptions options_;
  std::function<void(CaseResult)> done_;
  CaseResult result_;
  Evidence evidence_;
  bool timed_out_before_ = false;
};

}  // namespace

bool was_cancelled(const CaseResult& case_result) {
  const bool eager_finished = std::holds_alternative<Finished>(case_result.eager.ending);
  return std::holds_alternative<NotRun>(eager_finished ? case_result.compiled.ending : case_result.eager.ending);
}

void run_case(Pool& pool, Case subject, const RunOptions& options, std::function<void(CaseResult)> done) {
  std::make_shared<CaseRun>(pool, std::move(subject), options, std::move(done))->run_both_sides();
}

CaseResult run_case(Pool& pool, Case subject, const RunOptions& options) {
  // Shared, because the pool's thread may still be inside set_value when the wait ends.
  const auto promise = std::make_shared<std::promise<CaseResult>>();
  std::future<CaseResult> future = promise->get_future();
  run_case(pool, std::move(subject), options,
           [promise](CaseResult case_result) { promise->set_value(std::move(case_result)); });
  return future.get();
}

}  // namespace stalemate
