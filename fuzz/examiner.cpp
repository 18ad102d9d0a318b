#include "fuzz/examiner.hpp"

#include <algorithm>
#include <chrono>
#include <future>
#include <iterator>
#include <memory>
#include <utility>

#include "harness/device.hpp"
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
class Exam : public std::enable_shared_from_this<Exam> {
 public:
  Exam(Pool& pool, Case subject, ExamOptions options, std::function<void(Examination)> done)
      : pool_(pool), subject_(std::move(subject)), options_(std::move(options)), done_(std::move(done)) {}

  void run_both_sides() {
    Job job{.scripts = {emit_eager(subject_), emit_compiled(subject_, options_.variant)},
            .executor = options_.executor,
            .clean_process = options_.clean_process,
            .urgent = options_.urgent,
            .coverage = options_.coverage};
    if (subject_.options.path == Path::aoti) job.time_limit *= kAotiSlowness;
    if (timed_out_before_) job.time_limit *= kPatience;
    submit(std::move(job), &Exam::take_both_sides);
  }

 private:
  void submit(Job job, void (Exam::*take)(JobResult)) {
    job.followed = options_.urgent;
    if (subject_.program.model) job.time_limit = kModelTimeLimit;
    for (Script& script : job.scripts) script = on_device(std::move(script), pool_.info().device);
    pool_.submit(std::move(job), [self = shared_from_this(), take](JobResult result) {
      self->examination_.cpu_s += result.cpu_s;
      std::invoke(take, *self, std::move(result));
    });
  }

  void take_both_sides(JobResult result) {
    examination_.eager = std::move(result.observations.at(0));
    examination_.compiled = std::move(result.observations.at(1));
    examination_.lines.insert(examination_.lines.end(), result.lines.begin(), result.lines.end());
    const bool timed_out = std::holds_alternative<TimedOut>(examination_.compiled.ending);
    if (timed_out && !std::exchange(timed_out_before_, true)) return run_both_sides();
    decide();
  }

  void decide() {
    examination_.judgement = judge(subject_, examination_.eager, examination_.compiled, evidence_);
    if (needs_evidence(examination_.judgement, evidence_)) return fetch_evidence();
    if (options_.keep_evidence) examination_.evidence = std::move(evidence_);
    done_(std::move(examination_));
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
    submit(std::move(job), &Exam::take_evidence);
  }

  void take_evidence(JobResult result) {
    auto next = result.observations.begin();
    if (!evidence_.referee) {
      evidence_.referee = std::move(*next++);
      evidence_.widened = std::move(*next++);
      if (subject_.program.model) evidence_.scrambled = {std::move(*next++), std::move(*next++), std::move(*next++)};
    }
    std::move(next, result.observations.end(), std::back_inserter(evidence_.nudged));
    decide();
  }

  Pool& pool_;
  Case subject_;
  ExamOptions options_;
  std::function<void(Examination)> done_;
  Examination examination_;
  Evidence evidence_;
  bool timed_out_before_ = false;
};

}  // namespace

bool was_cancelled(const Examination& examination) {
  const bool eager_finished = std::holds_alternative<Finished>(examination.eager.ending);
  return std::holds_alternative<NotRun>(eager_finished ? examination.compiled.ending : examination.eager.ending);
}

void examine(Pool& pool, Case subject, const ExamOptions& options, std::function<void(Examination)> done) {
  std::make_shared<Exam>(pool, std::move(subject), options, std::move(done))->run_both_sides();
}

Examination examine(Pool& pool, Case subject, const ExamOptions& options) {
  // Shared, because the pool's thread may still be inside set_value when the wait ends.
  const auto promise = std::make_shared<std::promise<Examination>>();
  std::future<Examination> future = promise->get_future();
  examine(pool, std::move(subject), options,
          [promise](Examination examination) { promise->set_value(std::move(examination)); });
  return future.get();
}

}  // namespace stalemate
