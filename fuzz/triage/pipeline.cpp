#include "fuzz/triage/pipeline.hpp"

#include <algorithm>
#include <deque>
#include <map>
#include <ranges>
#include <utility>

#include "corpus/storage/codec.hpp"
#include "corpus/tables/backends.hpp"
#include "corpus/tables/delivery.hpp"
#include "fuzz/blame/culprit.hpp"
#include "fuzz/blame/needs.hpp"
#include "fuzz/reduce/slice.hpp"
#include "fuzz/triage/bare_run.hpp"
#include "fuzz/triage/cause.hpp"
#include "fuzz/triage/investigation.hpp"
#include "harness/emitter/emitter.hpp"
#include "harness/os/folders.hpp"
#include "reports/reproducer/reproducer.hpp"
#include "reports/storage/finding_store.hpp"
#include "reports/storage/provenance.hpp"

namespace stalemate {
namespace {

// More causes than this in one generated program mean a target that is wrong nearly everywhere.
constexpr int kMostFollowed = 8;

// The wall seconds that it takes to save a finding, and for the campaign to collect it.
constexpr double kSecondsToSave = 1;

// The search for a culprit compiles the whole of a user's model a dozen times, so it is left out past this CPU time.
constexpr double kModelBudget = 20;

// Collecting garbage is two fifths of a reproducer's time. One that does not diverge like this is run again as it is.
constexpr std::string_view kWithoutCollector = "import atexit, gc; gc.disable(); atexit.register(gc.freeze)\n";

// The divergences of one case that have yet to be explained.
class OpenDivergences {
 public:
  explicit OpenDivergences(const FailingCase& failing) {
    add(failing, failing.divergence);
    for (const Divergence& other : failing.others) add(failing, other);
  }

  std::optional<FailingCase> take() {
    if (open_.empty()) return std::nullopt;
    FailingCase next = std::move(open_.front());
    open_.pop_front();
    return next;
  }

  // Takes a need of the finding out of the case and runs what is left, so that one bug cannot hide another. If the same
  // finding explains what is left, its next need goes. Operators go last, since the other needs are more exact.
  void take_out(const FailingCase& explained, const Finding& finding, ExperimentRunner& runner) {
    const std::vector<Need> all = finding.needs.value_or(std::vector<Need>{});
    std::vector<Need> needs = all;
    std::erase_if(needs, is_of_compiler);
    std::ranges::stable_partition(needs, std::not_fn(is_of_operator));
    std::optional<Experiment> rest;
    for (std::size_t& next = needs_used_[finding.signature]; !rest && next < needs.size(); ++next)
      rest = without(needs[next], explained.subject);
    // A value that could have the same cause is opened again below, if it still diverges without the need.
    const Cause cause = cause_of(finding, explained.subject);
    std::erase_if(open_, [&](const FailingCase& other) {
      if (needs.empty()) return is_same_check(other.divergence, explained.divergence);
      return rest && could_show_as(cause, other.divergence) && has_needs(possible_needs(slices_of(other).front()), all);
    });
    if (!rest) return;
    const RunResult result = runner.run(*rest);
    FailingCase remainder = explained;
    remainder.subject = std::move(rest->subject);
    for (const Divergence* divergence : all_divergences(result.judgement)) add(remainder, *divergence);
  }

 private:
  // A value that diverges at several steps is followed up at the first.
  void add(const FailingCase& from, const Divergence& divergence) {
    const bool is_open = std::ranges::any_of(open_, [&](const FailingCase& other) {
      return other.divergence.path == divergence.path && is_same_check(other.divergence, divergence);
    });
    if (!is_open)
      open_.push_back(
          {.subject = from.subject, .divergence = divergence, .seen_s = from.seen_s, .seen_on = from.seen_on});
  }

  std::deque<FailingCase> open_;
  std::map<std::string, std::size_t> needs_used_;
};

std::shared_ptr<OtherVersion> plain_target(const TriageOptions& options) {
  if (options.plain || options.target.imports.empty()) return options.plain;
  // For a few cases, a warm-up costs more than it saves.
  const PoolOptions own{.target = options.target,
                        .warm_inductor = false,
                        .knob_reset = emit_knob_reset(),
                        .knob_probe = emit_knob_probe()};
  return std::make_shared<OtherVersion>(without_imports(own), options.executor);
}

}  // namespace

Pipeline::Pipeline(Pool& pool, TriageOptions options, std::function<double()> seconds_left)
    : pool_(&pool),
      options_(std::move(options)),
      seconds_left_(std::move(seconds_left)),
      causes_(options_.known_issues, pool.info().torch_version,
              [this](const Finding& finding) {
                // Another shard's finding is not ours to change.
                if (is_there(finding_folder(options_.campaign, finding))) update_finding(options_.campaign, finding);
              }),
      references_(options_.base, plain_target(options_)) {
  for (const FindingReport& report : options_.earlier) learn(report);
}

void Pipeline::learn(const FindingReport& report) {
  // A known issue is recognised by its own stored needs.
  if (!report.finding.known) causes_.add(report, /*unchecked=*/true);
  const std::scoped_lock lock(mutex_);
  findings_.push_back(report.finding);
}

std::vector<FindingReport> Pipeline::reports(std::size_t skipped) const {
  const std::scoped_lock lock(mutex_);
  return reports_ | std::views::drop(skipped) | std::ranges::to<std::vector>();
}

std::optional<Finding> Pipeline::run_and_explain(const Case& subject) {
  try {
    const RunResult result =
        ExperimentRunner(*pool_, options_.executor, stop_, cpu_s_).run(Experiment{.subject = subject});
    return failing_case(subject, result.judgement).and_then([&](FailingCase failing) {
      return explain(std::move(failing));
    });
  } catch (const Abandoned&) {
    pool_->check_alive();
    return std::nullopt;
  }
}

std::optional<Finding> Pipeline::explain(FailingCase failing) {
  failing.seen_on = pool_->info().build;
  return follow_up(failing).finding;
}

FailingCase Pipeline::narrowed(FailingCase failing) {
  const std::optional<Case> subject = with_wrong_results_only(failing);
  if (!subject) return failing;
  ExperimentRunner runner(*pool_, options_.executor, stop_, cpu_s_);
  std::optional<FailingCase> smaller = failing_case(*subject, runner.run(Experiment{.subject = *subject}).judgement);
  const auto checks = [](const Divergence& each) { return std::pair(each.step, each.kind); };
  if (!smaller || !std::ranges::is_permutation(smaller->others, failing.others, {}, checks, checks)) return failing;
  smaller->seen_s = failing.seen_s;
  smaller->seen_on = failing.seen_on;
  return std::move(*smaller);
}

bool Pipeline::is_likely_repeat(const FailingCase& failing) const {
  std::unique_lock lock(mutex_);
  const std::vector<Finding> findings = findings_;
  lock.unlock();
  const auto has_finding = [&](const Divergence& divergence) {
    const PossibleNeeds possible = possible_needs(slices_of({failing.subject, divergence}).front());
    return std::ranges::any_of(findings, [&](const Finding& finding) {
      return finding.needs && !std::ranges::all_of(*finding.needs, is_of_compiler) &&
             is_same_check(finding.divergence, divergence) && has_needs(possible, *finding.needs);
    });
  };
  return has_finding(failing.divergence) && std::ranges::all_of(failing.others, has_finding);
}

std::optional<FailingCase> Pipeline::own_part(const FailingCase& failing) {
  ExperimentRunner runner(*pool_, options_.executor, stop_, cpu_s_);
  std::optional<FailingCase> own = references_.own_part(failing, runner);
  if (stop_) throw Abandoned();
  return own;
}

std::optional<Finding> Pipeline::keep_unreduced(const FailingCase& failing) {
  ExperimentRunner runner(*pool_, options_.executor, stop_, cpu_s_);
  return keep(report_unreduced(failing, pool_->info(), "not reduced"), failing, runner, {}).finding;
}

// `check` brings each diverging step of a model by itself.
Pipeline::Explanation Pipeline::follow_up_model(const FailingCase& failing) {
  const UserModel model = failing.subject.program.model.value_or(UserModel{});
  const ModelTriage::Services services{
      .conclude = [this](const FailingCase& own,
                         const Annotation& annotate) { return conclude(own, annotate).finding; },
      .amend = [this](const std::string& signature, const Annotation& annotate) { amend(signature, annotate); },
      .seconds_left = seconds_left_};
  const std::scoped_lock lock(models_mutex_);
  const auto count = [this] {
    const std::scoped_lock counting(mutex_);
    return reports_.size();
  };
  const std::size_t before = count();
  ModelTriage& triage =
      models_.try_emplace(model.file + model.name, ExperimentRunner(*pool_, options_.executor, stop_, cpu_s_), services)
          .first->second;
  return {.finding = triage.explain(failing), .added = count() > before};
}

Pipeline::Explanation Pipeline::follow_up(const FailingCase& failing) {
  if (failing.subject.program.model) return follow_up_model(failing);
  ExperimentRunner runner(*pool_, options_.executor, stop_, cpu_s_);
  OpenDivergences open(failing);
  Explanation whole;
  for (int taken = 0, followed = 0; followed < kMostFollowed; ++taken) {
    const std::optional<FailingCase> next = open.take();
    if (!next) break;
    if (std::optional<Finding> earlier = lowerings_.explain(*next, runner)) {
      if (taken == 0) whole.finding = std::move(earlier);
      continue;
    }
    ++followed;
    const Explanation part = conclude(*next);
    whole = {.finding = taken == 0 ? part.finding : whole.finding,
             .added = whole.added || part.added,
             .is_on_base = taken == 0 ? part.is_on_base : whole.is_on_base};
    // A case that hangs is not run again.
    if (next->divergence.kind == Kind::hang) break;
    if (part.finding) open.take_out(*next, *part.finding, runner);
  }
  return whole;
}

Pipeline::Explanation Pipeline::conclude(const FailingCase& failing, const Annotation& annotate) {
  ExperimentRunner runner(*pool_, options_.executor, stop_, cpu_s_);
  const auto keep_unreduced = [&] {
    return keep(report_unreduced(failing, pool_->info(), "not reduced"), failing, runner, annotate);
  };
  // Each experiment on a hang would wait for the whole time limit.
  if (failing.divergence.kind == Kind::hang) return keep_unreduced();
  try {
    Recognition recognition{.with_known_issues = false};
    const bool is_late = !options_.own_cases && seconds_left_() < seconds_to_conclude(failing.subject) / 2;
    if (is_late && !causes_.recognise_by_symptom(runner, failing, recognition)) return keep_unreduced();
    auto [known, report] = investigate(failing, runner, causes_, options_, seconds_left_);
    if (report) return keep(std::move(*report), failing, runner, annotate);
    if (!known) return {};
    Explanation explanation{.finding = known->finding};
    if (!known->finding) explanation = keep(report_known_issue(*known, pool_->info()), failing, runner, annotate);
    if (explanation.finding) explanation.finding->needs = known->cause.needs;
    return explanation;
  } catch (const Abandoned&) {
    if (options_.own_cases) throw;
    pool_->check_alive();
    return keep_unreduced();
  }
}

Pipeline::Explanation Pipeline::keep(FindingReport report, const FailingCase& failing, ExperimentRunner& runner,
                                     const Annotation& annotate) {
  Finding& finding = report.finding;
  // Findings of different models are never one, so the model is named before they are compared.
  if (Finding named = finding; annotate) {
    annotate(named);
    finding.model = named.model;
  }
  if (!references_.try_on_base(report, runner, stop_)) return {.finding = finding, .is_on_base = true};
  add_provenance(report, options_.target);
  const bool is_stored_example = options_.own_cases && finding.known;
  {
    const std::scoped_lock lock(mutex_);
    const auto earlier =
        std::ranges::find_if(findings_, [&](const Finding& other) { return have_one_cause(other, finding); });
    if (earlier != findings_.end()) {
      Finding same = *earlier;
      same.needs = finding.needs;
      // This is one more form that the earlier finding can take.
      if (!is_stored_example && finding.needs && !finding.known && !same.known)
        causes_.add({finding, report.reduced}, false);
      return {.finding = std::move(same)};
    }
    findings_.push_back(finding);
  }
  if (!is_stored_example) causes_.add(report, /*unchecked=*/false);
  finding.first_seen_s = failing.seen_s;
  finish(report, runner);
  finding.triage_cpu_s = runner.cpu_s();
  Explanation explanation{.finding = finding, .added = true};
  if (annotate) annotate(finding);
  if (!options_.campaign.empty()) save_finding(options_.campaign, report);
  const std::scoped_lock lock(mutex_);
  reports_.push_back(std::move(report));
  return explanation;
}

void Pipeline::amend(const std::string& signature, const Annotation& annotate) {
  const std::scoped_lock lock(mutex_);
  for (FindingReport& report : reports_ | std::views::reverse) {
    if (report.finding.signature != signature) continue;
    annotate(report.finding);
    if (!options_.campaign.empty()) save_finding(options_.campaign, report);
    return;
  }
}

// Adds what only a new finding is worth: the culprit within Inductor, and a run of the reproducer.
void Pipeline::finish(FindingReport& report, ExperimentRunner& runner) {
  Finding& finding = report.finding;
  const Case& subject = report.reduced;
  for (const std::filesystem::path& file : options_.target.imports) finding.imports.push_back(file.filename());
  if (finding.kind != Kind::hang && seconds_left_() > kSecondsToSave)
    references_.try_without_imports(report, runner, stop_);
  const bool is_investigated = finding.reruns_diverged > 0 && !(options_.own_cases && finding.known);
  if (is_investigated && (asks_for_triton(subject.options) || backend_of(finding.layer).has_kernels) &&
      !finding.stale && !finding.flaky && (!subject.program.model || runner.cpu_s() < kModelBudget) &&
      seconds_left_() > seconds_to_conclude(subject)) {
    bool is_culprit_settled = false;
    try {
      blame_culprit(runner, {subject, finding.divergence}, finding);
      is_culprit_settled = true;
      if (options_.own_cases) lowerings_.learn(report, runner);
    } catch (const Abandoned&) {
      if (!is_culprit_settled) finding.culprit.clear();
    }
  }
  add_reproducer(report, runner, is_investigated);
}

void Pipeline::add_reproducer(FindingReport& report, ExperimentRunner& runner, bool should_run) {
  Finding& finding = report.finding;
  const Case& subject = report.reduced;
  const TargetInfo& target = finding.target;
  const auto write = [&](bool needs_vector_code) {
    ReproducerOptions wanted = reproducer_options(subject, options_.target);
    wanted.needs_vector_code = needs_vector_code;
    if (finding.needs_imports == false) wanted.imports.clear();
    return write_reproducer(subject, finding.divergence, wanted);
  };
  const auto run = [&](const std::string& script, bool needs_vector_code) {
    const auto run_with = [&](std::string_view first_line, std::optional<bool> vectorizes) {
      const BareRun bare = run_bare(
          options_.target.python, std::string(first_line) + script, [&] { return seconds_left_() <= kSecondsToSave; },
          vectorizes, options_.target.models, target.ignored_variables);
      runner.charge(bare.cpu_s);
      return bare;
    };
    const bool vectorizes = !target.vector_isa.empty() && (needs_vector_code || !target.preloads_sleef);
    const BareRun bare = run_with(subject.program.model ? "" : kWithoutCollector, vectorizes);
    // Without its probes, Inductor may choose instructions that the C++ compiler does not know.
    return bare.diverges ? bare : run_with("", vectorizes ? std::nullopt : std::optional(false));
  };
  // Blame tries scalar code for plain bugs only, and on this build a reproducer gets vector code only if it asks.
  const bool may_need_vector_code =
      uses_inductor(subject.options) && !asks_for_triton(subject.options) && target.preloads_sleef;
  const bool is_blamed = finding.reruns_diverged > 0;
  report.reproducer = write(finding.needs_vector_code || (may_need_vector_code && !is_blamed));
  if (!should_run) return;
  const BareRun first = run(report.reproducer, finding.needs_vector_code);
  finding.reproduces = first.diverges;
  if (first.agrees && !finding.needs_vector_code && may_need_vector_code && run(write(true), true).diverges) {
    finding.reproduces = finding.needs_vector_code = true;
    report.reproducer = write(true);
  }
}

}  // namespace stalemate
