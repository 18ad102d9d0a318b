#include "fuzz/triage/known_causes.hpp"

#include <algorithm>
#include <iterator>
#include <ranges>
#include <span>
#include <utility>

#include <fmt/format.h>

#include "corpus/ir/walk.hpp"
#include "corpus/python/python_walk.hpp"
#include "corpus/storage/expectations.hpp"
#include "corpus/tables/delivery.hpp"
#include "fuzz/blame/blame.hpp"
#include "fuzz/blame/call_needs.hpp"
#include "fuzz/blame/lower_backends.hpp"
#include "fuzz/blame/need_search.hpp"
#include "fuzz/blame/needs.hpp"
#include "fuzz/blame/python_needs.hpp"
#include "fuzz/blame/stand_ins.hpp"
#include "fuzz/reduce/case_edits.hpp"
#include "fuzz/reduce/slice.hpp"
#include "fuzz/triage/cause.hpp"
#include "fuzz/versions/seen.hpp"
#include "harness/pool/availability.hpp"
#include "oracles/reference/model.hpp"

namespace stalemate {
namespace {

// A case is run without this many of a cause's needs, the narrowest first.
constexpr std::size_t kNeedsTried = 3;

// In a longer program, replacing an operator changes so many values that it could cure some other bug by chance.
constexpr std::size_t kSpareStatements = 3;

CausePointer make_cause(Cause cause, Case example, std::optional<Finding> finding = std::nullopt) {
  auto known = std::make_shared<KnownCause>();
  known->cause = std::move(cause);
  known->example = std::move(example);
  known->finding = std::move(finding);
  return known;
}

bool computes_with_integers(const Case& subject) {
  // No table predicts the dtypes of a direct call, so those of the arguments stand for them.
  const auto is_direct = [](const Statement* each) { return form_of(*each) == Form::direct; };
  const auto is_integer = [](const TensorSpec* tensor) { return kIntegers.contains(tensor->dtype); };
  if (std::ranges::any_of(statements_of(subject.program), is_direct)) {
    Case copy = subject;
    const std::vector<TensorSpec*> tensors = tensors_of(copy);
    if (!tensors.empty() && is_integer(tensors.front())) return true;
  }
  return std::ranges::any_of(predict(subject).value_or(Prediction{}), [](const CallPrediction& call) {
    return std::ranges::any_of(call.live, [](const OperatorUse& use) {
      return use.row->family == Family::pointwise && kIntegers.contains(use.dtype.value_or(DType::float32));
    });
  });
}

bool is_plain(const Need& need) { return is_of_operator(need) || is_of_compiler(need); }

// The needs by which a cause is recognised. An error's message says more than the operator that happened to raise it.
std::vector<Need> telling_needs(const Cause& cause) {
  std::vector<Need> needs = cause.needs;
  if (kind_of(cause) == Kind::exception && !std::ranges::all_of(needs, is_plain)) std::erase_if(needs, is_of_operator);
  return needs;
}

// Its statements, those of the setup and of its steps included.
std::size_t size_of(const Case& subject) {
  const auto is_other_form = [](const Statement* each) { return form_of(*each) != Form::python; };
  return python_statements(subject).size() + std::ranges::count_if(statements_of(subject.program), is_other_form);
}

bool is_nearly_as_small(const Case& subject, const Case& example) {
  return size_of(subject) <= size_of(example) + kSpareStatements;
}

// The filter that needs no run.
bool could_have(const FailingCase& failing, const PossibleNeeds& possible, const KnownCause& known) {
  const std::vector<Need> needs = telling_needs(known.cause);
  if (known.cause.route != route_of_cause(failing.subject.options) || std::ranges::all_of(needs, is_of_compiler) ||
      !has_needs(possible, needs))
    return false;
  if (std::ranges::none_of(needs, is_of_operator)) return true;
  // An operator's code for integers is not its code for floats. If the bug is in both, reduction makes the case float.
  if (failing.divergence.property == Property::elements && computes_with_integers(failing.subject) &&
      !computes_with_integers(known.example))
    return false;
  return is_nearly_as_small(failing.subject, known.example);
}

// Whether the function that raised an error is enough to tell that it has this cause.
bool is_told_by_location(const KnownCause& known, const Case& subject) {
  if (!is_located_error(known.cause)) return false;
  const std::vector<Need> operators = operators_of_error(known.cause);
  if (operators.empty() || (known.finding && !known.finding->known)) return true;
  const PossibleNeeds possible = possible_needs(subject);
  return std::ranges::any_of(operators, [&](const Need& need) { return has_needs(possible, std::span(&need, 1)); });
}

// With no more statements than the example, a case has no room for another bug.
bool is_as_small(const Case& subject, const Case& example) {
  return !subject.program.model && size_of(subject) <= size_of(example);
}

// Whether the cause is a pass that returns the wrong tensor, and does so here for another operator.
bool needs_same_pass(ExperimentRunner& runner, const FailingCase& failing, const PossibleNeeds& possible,
                     const KnownCause& known) {
  const std::vector<Need> needs = identity_of(known.cause).needs;
  const auto pass = std::ranges::find(needs, NeedKind::pass, &Need::kind);
  if (pass == needs.end() || known.cause.route != route_of_cause(failing.subject.options) ||
      !is_as_small(failing.subject, known.example) || !has_needs(possible, needs))
    return false;
  const std::optional<Experiment> experiment = without(*pass, failing.subject);
  return experiment && outcome_of(runner.run(*experiment).judgement, failing.divergence) == TrialOutcome::agrees;
}

struct Removal {
  Need need;
  Experiment experiment;
  RunResult result;
  TrialOutcome outcome = TrialOutcome::unclear;
};

// Runs the case once without each of the cause's narrowest needs.
std::vector<Removal> take_out_needs(ExperimentRunner& runner, const Cause& cause, const FailingCase& failing) {
  std::vector<Removal> removals;
  std::vector<Experiment> experiments;
  for (const Need& need : telling_needs(cause)) {
    // Scalar code cures many bugs, so it is tried only where little else can be.
    if (removals.size() >= kNeedsTried - static_cast<std::size_t>(need.kind == NeedKind::vector_code)) break;
    if (const std::optional<Experiment> experiment = without(need, failing.subject)) {
      removals.push_back({.need = need, .experiment = *experiment});
      experiments.push_back(*experiment);
    }
  }
  std::vector<RunResult> results = runner.run(experiments);
  for (auto&& [removal, result] : std::views::zip(removals, results)) {
    removal.outcome = outcome_without(removal.need, result, failing.divergence);
    removal.result = std::move(result);
  }
  return removals;
}

// A cause holds on a target if its example goes wrong there as it was seen to, and is still cured without its needs.
// Otherwise the target has another bug in that place, or none.
bool check_example(ExperimentRunner& runner, KnownCause& known) {
  if (why_cannot_run(runner.target(), known.example)) return false;
  const RunResult result = runner.run_afresh(known.example);
  const Expectation* expected = expectation_for(known.example, runner.target().torch_version);
  if (expected != nullptr && !is_as_seen(result.judgement, *expected)) return false;
  const std::vector<const Divergence*> divergences = all_divergences(result.judgement);
  const auto shown =
      std::ranges::find_if(divergences, [&](const Divergence* each) { return could_show_as(known.cause, *each); });
  if (shown == divergences.end()) return false;
  const Divergence* main = main_divergence(result.judgement);
  known.shown = could_show_as(known.cause, *main) ? *main : **shown;

  FailingCase failing{.subject = truncated({known.example, known.shown}), .divergence = known.shown};
  for (Case& lower : lower_backends(failing.subject)) {
    if (route_of_cause(lower.options) == known.cause.route &&
        route_of_cause(failing.subject.options) != known.cause.route)
      failing.subject = std::move(lower);
  }
  known.trials.clear();
  for (const Removal& removal : take_out_needs(runner, known.cause, failing)) {
    if (removal.outcome == TrialOutcome::diverges) return false;
    known.trials.push_back({.what = "without " + removal.need.name,
                            .result = removal.outcome == TrialOutcome::agrees ? "agrees" : "no verdict"});
  }
  return true;
}

bool holds(ExperimentRunner& runner, KnownCause& known) {
  const std::scoped_lock lock(known.mutex);
  if (!known.holds) known.holds = check_example(runner, known);
  return *known.holds;
}

bool is_refuted(KnownCause& known) {
  const std::scoped_lock lock(known.mutex);
  return known.holds == false;
}

// Whether a stored case, whose needs are not known, is worth the runs that it takes to derive them.
bool may_be_related(const KnownCause& stored, const FailingCase& failing) {
  const Kind kind = failing.divergence.kind;
  if (severity_of(kind) != severity_of(kind_of(stored.cause))) return false;
  if (kind == Kind::exception || stored.example.program.model) return true;
  const PossibleNeeds possible = possible_needs(failing.subject);
  return is_nearly_as_small(failing.subject, stored.example) &&
         std::ranges::any_of(std::views::keys(possible_needs(stored.example)),
                             [&](const Need& need) { return need.kind != NeedKind::data && possible.contains(need); });
}

// Empty if the needs cannot be trusted. A reduction leaves an extreme value only where the bug needs it, so if the
// example now goes wrong without, this target has a wider bug in the same place.
std::optional<Cause> derive_as_stored(ExperimentRunner& runner, const KnownCause& stored) {
  if (why_cannot_run(runner.target(), stored.example)) return std::nullopt;
  std::optional<Cause> cause = derive_cause(runner, stored.example);
  if (!cause || cause->kind != stored.cause.kind) return std::nullopt;
  const bool is_wider = std::ranges::any_of(std::views::keys(possible_needs(stored.example)), is_extreme_data) &&
                        !std::ranges::contains(cause->needs, NeedKind::data, &Need::kind);
  return is_wider ? std::nullopt : cause;
}

// The operators of the case that the cause neither has in its example nor allows as one of a family.
std::vector<Need> other_operators(const KnownCause& known, const PossibleNeeds& in_example, const Case& subject) {
  std::vector<Need> others;
  for (const Statement* statement : statements_of(subject.program)) {
    if (form_of(*statement) != Form::apply) continue;
    const Operator& row = *operator_of(*statement);
    const Need family{.kind = NeedKind::family, .name = family_phrase(row).value_or("")};
    if (!in_example.contains(need_of(row)) && !std::ranges::contains(known.cause.needs, family))
      others.push_back(need_of(row));
  }
  std::ranges::copy_if(needs_of_calls(subject.program), std::back_inserter(others),
                       [&](const Need& need) { return !in_example.contains(need); });
  return others;
}

// A case that has a bug of its own may depend on the cause's needs too. So it is run without what it has and the
// example lacks, and must still diverge. A wrong number says nothing of where it arose, so the other operators go. If
// the cause needs operators alone, so does all else, such as another dtype.
bool needs_no_more(const KnownCause& known, const FailingCase& failing, ExperimentRunner& runner) {
  const PossibleNeeds in_example = possible_needs(known.example);
  std::vector<Need> extras;
  if (failing.divergence.property == Property::elements && !known.cause.stale)
    extras = other_operators(known, in_example, failing.subject);
  for (const Need& need : std::views::keys(possible_needs(failing.subject))) {
    const bool is_other_row = need.kind == NeedKind::python && !is_of_protocol_among(need, known.cause.needs) &&
                              !is_plainest_operand(need, failing.subject);
    const bool counts = is_other_row || (std::ranges::all_of(known.cause.needs, is_plain) && !is_plain(need));
    if (counts && !in_example.contains(need)) extras.push_back(need);
  }
  Experiment plainer{.subject = failing.subject};
  for (const Need& need : extras) plainer = without(need, plainer.subject).value_or(plainer);
  return extras.empty() || outcome_of(runner.run(plainer).judgement, failing.divergence) == TrialOutcome::diverges;
}

// A reset also cures what goes wrong only in a recompile. That is no fault of a guard that lets old code through.
bool fits_guards(const KnownCause& known, const FailingCase& failing, ExperimentRunner& runner) {
  if (known.cause.layer != kGuardLayer || guards_passed(failing, runner.run(Experiment{.subject = failing.subject})))
    return true;
  const RunResult result = runner.run(Experiment{.subject = known.example});
  const Divergence* shown = main_divergence(result.judgement);
  return shown != nullptr && !guards_passed({known.example, *shown}, result);
}

bool depends_on(ExperimentRunner& runner, const FailingCase& failing, const KnownCause& known,
                Recognition& recognition) {
  const std::vector<Removal> removals = take_out_needs(runner, known.cause, failing);
  for (const Removal& removal : removals) {
    if (removal.outcome != TrialOutcome::diverges) continue;
    const Divergence* found = find_symptom(removal.result.judgement, failing.divergence);
    if (found != nullptr && !is_of_compiler(removal.need)) recognition.remainder = {removal.experiment.subject, *found};
    return false;
  }
  // A need that cannot be taken out, or whose removal leaves nothing to compare, is passed over only in a small case.
  const auto cured = static_cast<std::size_t>(std::ranges::count(removals, TrialOutcome::agrees, &Removal::outcome));
  return is_as_small(failing.subject, known.example) ||
         cured >= std::min(kNeedsTried - 1, telling_needs(known.cause).size());
}

}  // namespace

KnownCauses::KnownCauses(const std::vector<Case>& known_issues, const std::string& torch_version,
                         std::function<void(const Finding&)> on_derived)
    : on_derived_(std::move(on_derived)) {
  for (const Case& example : known_issues) {
    const Expectation* expected = expectation_for(example, torch_version);
    if (!example.issue || expected == nullptr || expected->diverges.empty()) continue;
    for (const Cause& cause : example.issue->causes) causes_.push_back(make_cause(cause, example));
    if (example.issue->causes.empty()) underived_.push_back(make_cause({.kind = expected->diverges}, example));
  }
}

CausePointer KnownCauses::add(const FindingReport& report, bool unchecked) {
  const Finding& finding = report.finding;
  CausePointer known = make_cause(cause_of(finding, report.reduced), report.reduced, finding);
  if (!unchecked) known->holds = true;
  const std::scoped_lock lock(mutex_);
  if (finding.needs || is_located_error(known->cause)) {
    causes_.push_back(known);
  } else if (finding.minimal && !finding.flaky) {
    underived_.push_back(known);
  }
  return known;
}

void KnownCauses::derive_stored(ExperimentRunner& runner, const FailingCase& failing) {
  const std::scoped_lock turn(deriving_);
  std::unique_lock lock(mutex_);
  for (const CausePointer& stored : std::vector(underived_)) {
    if (!may_be_related(*stored, failing)) continue;
    lock.unlock();
    const std::optional<Cause> cause = derive_as_stored(runner, *stored);
    if (cause && stored->finding) {
      stored->finding->needs = cause->needs;
      if (on_derived_) on_derived_(*stored->finding);
    }
    lock.lock();
    std::erase(underived_, stored);
    if (cause) causes_.push_back(make_cause(*cause, stored->example, stored->finding));
  }
}

std::vector<CausePointer> KnownCauses::causes_for(ExperimentRunner& runner, const FailingCase& failing,
                                                  const Recognition& recognition) {
  derive_stored(runner, failing);
  const std::scoped_lock lock(mutex_);
  const auto name_of_model = [](const Case& subject) {
    return subject.program.model.transform([](const UserModel& model) { return std::pair(model.file, model.name); });
  };
  std::vector<CausePointer> causes;
  std::ranges::copy_if(causes_, std::back_inserter(causes), [&](const CausePointer& known) {
    return (recognition.with_known_issues || known->finding) && !recognition.ruled_out.contains(known) &&
           could_show_as(known->cause, failing.divergence) &&
           (!known->example.program.model || name_of_model(known->example) == name_of_model(failing.subject));
  });
  // The cause that says the most is the likeliest.
  std::ranges::stable_sort(causes, std::greater(), [](const CausePointer& known) { return known->cause.needs.size(); });
  return causes;
}

bool KnownCauses::recognise_by_symptom(ExperimentRunner& runner, const FailingCase& failing, Recognition& recognition) {
  for (const CausePointer& known : causes_for(runner, failing, recognition)) {
    // A model that goes wrong with nothing to take out does so in every history.
    const bool is_always_wrong = known->example.program.model &&
                                 std::ranges::all_of(known->cause.needs, is_of_compiler) && !known->cause.stale &&
                                 known->cause.route == route_of_cause(failing.subject.options);
    if ((is_told_by_location(*known, failing.subject) || is_always_wrong) && holds(runner, *known)) {
      recognition.cause = known;
      break;
    }
  }
  return recognition.cause != nullptr;
}

bool KnownCauses::recognise(ExperimentRunner& runner, const FailingCase& failing, Recognition& recognition) {
  if (recognition.cause || recognise_by_symptom(runner, failing, recognition)) return true;
  const PossibleNeeds possible = possible_needs(failing.subject);
  for (const CausePointer& known : causes_for(runner, failing, recognition)) {
    if (is_refuted(*known)) continue;
    bool fits = needs_same_pass(runner, failing, possible, *known);
    if (!fits && could_have(failing, possible, *known)) {
      // What fails only the later tests may pass them once it is smaller.
      if (!depends_on(runner, failing, *known, recognition)) recognition.ruled_out.insert(known);
      fits = !recognition.ruled_out.contains(known) && fits_guards(*known, failing, runner) &&
             needs_no_more(*known, failing, runner);
    }
    if (fits && holds(runner, *known)) {
      recognition.cause = known;
      return true;
    }
  }
  return false;
}

CausePointer KnownCauses::known_issue_with(ExperimentRunner& runner, const Cause& cause, const FailingCase& failing) {
  std::unique_lock lock(mutex_);
  const std::vector<CausePointer> causes = causes_;
  lock.unlock();
  const auto found = std::ranges::find_if(causes, [&](const CausePointer& known) {
    return known->example.issue && identity_of(known->cause) == identity_of(cause) && holds(runner, *known);
  });
  if (found == causes.end()) return nullptr;
  const CausePointer form = make_cause(cause, failing.subject);
  form->example.issue = (*found)->example.issue;
  form->holds = true;
  form->shown = failing.divergence;
  lock.lock();
  causes_.push_back(form);
  return *found;
}

}  // namespace stalemate
