#include "fuzz/blame/need_search.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <ranges>
#include <set>
#include <span>
#include <utility>

#include "corpus/tables/backends.hpp"
#include "corpus/tables/delivery.hpp"
#include "corpus/tables/knobs.hpp"
#include "fuzz/blame/blame.hpp"
#include "fuzz/blame/call_needs.hpp"
#include "fuzz/blame/culprit.hpp"
#include "fuzz/blame/needs.hpp"
#include "fuzz/blame/python_forms.hpp"
#include "fuzz/blame/python_needs.hpp"
#include "fuzz/blame/stand_ins.hpp"
#include "fuzz/reduce/case_edits.hpp"
#include "oracles/failures.hpp"
#include "oracles/reference/model.hpp"

namespace stalemate {
namespace {

// One stand-in could have a bug of its own, so an operator counts as replaceable only if a second shows the bug too.
// The second has a spare, since a stand-in may leave the case's values as they are.
constexpr std::size_t kStandIns = 3;

// Many a bug of a whole family spares some of its members, such as a view that changes nothing.
constexpr std::size_t kFamilyMembers = 3;

// An object is taken to be at fault, and not the row that reads it, if some of a first few other readers show the bug.
constexpr std::size_t kFirstReaders = 8;
constexpr std::size_t kReadersThatTell = 3;

// The case with another knob, at a value other than its first, wherever the program uses the knob of this need.
Case with_other_knob(Case subject, const Need& need, const Knob& knob) {
  for (Statement* statement : statements_of(subject.program)) {
    if (form_row_of(*statement).has_setting && setting_of(*statement).knob == need.name)
      statement->operands = {Word{std::string(knob.name)}, Word{std::string(knob.values.at(1).name)}};
  }
  return subject;
}

// The case with an infinity in place of each NaN of its inputs, and NaN in place of each infinity.
Case with_nan_and_infinity_swapped(Case subject) {
  using Limits = std::numeric_limits<double>;
  for (TensorSpec* tensor : tensors_of(subject)) {
    for (Number& value : tensor->values) {
      const auto* real = std::get_if<double>(&value);
      if (real != nullptr && !std::isfinite(*real))
        value = std::isnan(*real) ? Limits::infinity() : Limits::quiet_NaN();
    }
  }
  return subject;
}

class NeedSearch {
 public:
  NeedSearch(ExperimentRunner& runner, const FailingCase& failing, const Finding& finding)
      : runner_(runner), subject_(failing.subject), wanted_(failing.divergence), finding_(finding) {}

  std::vector<Need> run() && {
    std::vector<Need> changes;
    std::vector<Need> others;
    for (const Need& need : std::views::keys(possible_needs(subject_))) {
      if (!is_of_operator(need)) (need.kind == NeedKind::change ? changes : others).push_back(need);
    }
    const std::optional<Need> part = compiler_need_of(finding_);
    const bool is_remembered = part && part->kind == NeedKind::memory;
    if (finding_.stale) keep_needed(changes);

    // A guard or a cache key that misses a change does so in every program, and this one only makes it visible.
    const auto is_knob = [](const Need& need) { return find_knob(need.name) != nullptr; };
    const bool is_missed_change =
        is_remembered && !needs_.empty() && (finding_.layer == kGuardLayer || std::ranges::any_of(needs_, is_knob));
    std::erase_if(others, [&](const Need& need) {
      if (is_missed_change) return need.kind != NeedKind::context && need.kind != NeedKind::setter;
      return need.kind == NeedKind::knob && needs_.contains({.kind = NeedKind::change, .name = need.name});
    });
    keep_needed(others);
    if (!is_missed_change) {
      keep_redundant_data(others);
      for (std::size_t place = 0; place < applies_of(subject_).size(); ++place) try_operator(place);
      keep_calls();
    }
    keep_python_rows();
    drop_implied(is_remembered);
    if (part) needs_.insert(*part);
    if (!part) try_passes();
    try_other_readers();
    return needs_ | std::views::transform([&](const Need& need) {
             return with_other_rows(with_other_knobs(with_other_values(need)));
           }) |
           std::ranges::to<std::vector>();
  }

 private:
  // A run that gives no verdict leaves the need in, since a cause with too few needs would match too much.
  void keep_needed(const std::vector<Need>& candidates) {
    std::vector<Experiment> experiments;
    std::vector<Need> tried;
    for (const Need& need : candidates) {
      if (std::optional<Experiment> experiment = without(need, subject_)) {
        experiments.push_back(std::move(*experiment));
        tried.push_back(need);
      }
    }
    const std::vector<RunResult> results = runner_.run(experiments);
    for (const auto& [need, result] : std::views::zip(tried, results)) {
      if (outcome_without(need, result, wanted_) != TrialOutcome::diverges) needs_.insert(need);
    }
  }

  // If either of two classes of values shows the bug, neither is needed alone, and the two make one need.
  void keep_redundant_data(const std::vector<Need>& candidates) {
    std::vector<std::string> names;
    for (const Need& need : candidates) {
      if (need.kind == NeedKind::data && !needs_.contains(need)) names.push_back(need.name);
    }
    const auto any_of = [](const std::vector<std::string>& all) {
      return Need{.kind = NeedKind::data, .name = all.front(), .also = {all.begin() + 1, all.end()}};
    };
    const auto cures = [&](const std::vector<std::string>& all) {
      const std::optional<Experiment> experiment = all.size() < 2 ? std::nullopt : without(any_of(all), subject_);
      return experiment && !shows(experiment->subject);
    };
    if (!cures(names)) return;
    for (const std::string& name : std::vector(names)) {
      std::vector<std::string> fewer = names;
      std::erase(fewer, name);
      if (cures(fewer)) names = std::move(fewer);
    }
    needs_.insert(any_of(names));
  }

  bool shows(const Case& other) { return runner_.showing(other, wanted_).has_value(); }

  bool any_shows(std::span<const Case> cases) {
    return std::ranges::any_of(cases, [&](const Case& other) { return shows(other); });
  }

  bool is_replaceable(std::size_t place) {
    const std::vector<Case> cases = with_stand_ins(subject_, place, StandIn::neutral, kStandIns);
    return !cases.empty() && shows(cases.front()) && (cases.size() == 1 || any_shows(std::span(cases).subspan(1)));
  }

  void try_operator(std::size_t place) {
    const Operator& row = *find_operator(applies_of(subject_)[place]->op);
    const Need own = need_of(row);
    // The reducer has already tried to remove each statement of a minimal case.
    const std::optional<Case> rest = finding_.minimal ? std::nullopt : without_apply(subject_, place);
    if (needs_.contains(own) || (rest && shows(*rest)) || is_replaceable(place)) return;
    const std::optional<std::string> family = family_phrase(row);
    // Each check that eager makes is lost in a way of its own, and an error inside try is itself the need.
    if (row.family == Family::raising && needs_.contains(construct(kErrorInsideTry))) return;
    const bool any_will_do = family && wanted_.kind != Kind::missed_error &&
                             any_shows(with_stand_ins(subject_, place, StandIn::same_family, kFamilyMembers));
    needs_.insert(any_will_do ? Need{.kind = NeedKind::family, .name = *family} : own);
  }

  // A call that no valid case can do without is not shown to be spare.
  void keep_calls() {
    const std::vector<Need> calls = needs_of_calls(subject_.program);
    keep_needed(calls);
    needs_.insert_range(calls | std::views::filter([&](const Need& need) { return !without(need, subject_); }));
  }

  // The reducer has already tried a minimal case without each row, and with a plainer one in its place. Dynamo guards
  // each sort of object in a way of its own, so the rows count even where a guard has missed a change.
  void keep_python_rows() {
    const std::vector<Need> rows = needs_of_rows(subject_, finding_.stale);
    if (finding_.minimal) {
      needs_.insert_range(rows);
    } else {
      keep_needed(rows);
    }
    std::vector<Need> outside = std::views::keys(possible_needs(subject_)) | std::ranges::to<std::vector>();
    std::erase_if(outside, [](const Need& need) { return !row_made_outside(need); });
    keep_needed(outside);
    for (const Need& need : outside) {
      if (needs_.contains(need)) needs_.erase(row_made_outside(need).value_or(need));
    }
  }

  // The other readers that show the bug, or none if it is not one of the object.
  std::vector<std::string> other_readers(const Need& need) {
    std::vector<std::string> names;
    for (const auto& [tried, form] : std::views::enumerate(with_other_readers(subject_, need))) {
      if (std::cmp_equal(tried, kFirstReaders) && names.size() < kReadersThatTell) break;
      if (shows_same_errors(form.subject)) names.push_back(form.need.name);
    }
    return names.size() < kReadersThatTell ? std::vector<std::string>{} : names;
  }

  // If Dynamo mistakes an object from outside the function, most rows that read it go wrong. What such a row takes
  // beside the object is then no need of the bug.
  void try_other_readers() {
    const auto is_of_object = [&](const Need& need) {
      const PythonRow* row = row_of(need);
      return row_made_outside(need) || (row != nullptr && row->is(RowFlag::outside) && !row->is(RowFlag::basic));
    };
    if (std::ranges::none_of(needs_, is_of_object)) return;
    for (Need need : std::set(needs_)) {
      std::vector<std::string> readers = other_readers(need);
      if (readers.empty()) continue;
      std::erase_if(needs_, [&](const Need& each) { return each == need || is_plainest_operand(each, subject_); });
      need.also = std::move(readers);
      needs_.insert(std::move(need));
      return;
    }
  }

  bool shows_same_errors(const Case& other) {
    const std::optional<FailingCase> shown = runner_.showing(other, wanted_);
    return shown && caught_errors_in(shown->divergence) == caught_errors_in(wanted_);
  }

  // An error that one function of `math` or one method of a set gets wrong is mostly wrong in its neighbours too.
  Need with_other_rows(Need need) {
    if (!finding_.stale && need.also.empty() && !caught_errors_in(wanted_).empty()) {
      for (const auto& [row, other] : with_related_rows(subject_, need)) {
        if (shows_same_errors(other)) need.also.push_back(row.name);
      }
    }
    for (const auto& [protocol, other] : with_other_protocols(subject_, need)) {
      const Experiment afresh{.subject = other, .variant = {.compile_from = call_of(other, wanted_.step)}};
      if (shows(other) && outcome_of(runner_.run(afresh).judgement, wanted_) == TrialOutcome::agrees)
        need.also.push_back(protocol.name);
    }
    return need;
  }

  // A wrong number says which operator is at fault, but a result that is the wrong tensor may come from any.
  void try_passes() {
    const bool has_right_values =
        wanted_.kind == Kind::aliasing || wanted_.kind == Kind::strides || wanted_.kind == Kind::requires_grad;
    if (!has_right_values || subject_.program.model || !backend_of(route_of(subject_.options)).has_kernels) return;
    if (const std::optional<Need> pass = pass_needed(runner_, {subject_, wanted_})) needs_.insert(*pass);
  }

  static Need construct(std::string_view name) { return {.kind = NeedKind::construct, .name = std::string(name)}; }

  void drop_implied(bool is_remembered) {
    if (needs_.contains({.kind = NeedKind::dtype, .name = "narrow integers"}))
      needs_.erase({.kind = NeedKind::dtype, .name = "integers"});
    if (needs_.contains(construct(kErrorInsideTry))) needs_.erase(construct("a try block"));
    // If dynamic code is wrong and nothing stale is served, a change only makes the code dynamic, as a mark would.
    if (!is_remembered && needs_.contains(construct(kDynamicShapes)))
      std::erase_if(needs_, [](const Need& need) { return need.kind == NeedKind::change; });
  }

  // Arithmetic turns an infinity into NaN, so a bug that needs one often shows with the other.
  Need with_other_values(Need need) {
    const Need other{.kind = NeedKind::data, .name = std::string(need.name == kNaN ? kInfinity : kNaN)};
    if ((need.name == kNaN || need.name == kInfinity) && need.also.empty() &&
        !possible_needs(subject_).contains(other)) {
      const Case swapped = with_nan_and_infinity_swapped(subject_);
      if (!possible_needs(swapped).contains(need) && is_valid(swapped) && shows(swapped)) need.also = {other.name};
    }
    return need;
  }

  // A layer that leaks one knob out of a program usually leaks every knob that it handles in the same way.
  Need with_other_knobs(Need need) {
    if (wanted_.kind != Kind::state_leak || finding_.stale ||
        (need.kind != NeedKind::context && need.kind != NeedKind::setter))
      return need;
    for (const Knob& knob : all_knobs()) {
      if (!knob.inside_programs || knob.name == need.name) continue;
      const Case other = with_other_knob(subject_, need, knob);
      if (!is_valid(other)) continue;
      const RunResult result = runner_.run(Experiment{.subject = other});
      const Divergence* found = main_divergence(result.judgement);
      if (found != nullptr && found->kind == Kind::state_leak) need.also.emplace_back(knob.name);
    }
    return need;
  }

  ExperimentRunner& runner_;
  Case subject_;
  const Divergence& wanted_;
  const Finding& finding_;
  std::set<Need> needs_;
};

}  // namespace

std::vector<Need> find_needs(ExperimentRunner& runner, const FailingCase& failing, const Finding& finding) {
  return NeedSearch(runner, failing, finding).run();
}

TrialOutcome outcome_without(const Need& need, const RunResult& result, const Divergence& wanted) {
  const TrialOutcome outcome = outcome_of(result.judgement, wanted);
  if (need.name != kErrorInsideTry) return outcome;
  // The error is the program's own only if the compiled code still raises it once nothing would catch it.
  const bool is_own =
      outcome == TrialOutcome::agrees && std::ranges::any_of(result.steps, [&](const StepObservation& step) {
        return step.error && symptom_of(*step.error) == wanted.symptom;
      });
  return is_own ? TrialOutcome::agrees : TrialOutcome::diverges;
}

}  // namespace stalemate
