#include "fuzz/reduce/changes.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <map>
#include <ranges>
#include <set>
#include <utility>

#include "corpus/ir/walk.hpp"
#include "corpus/overloaded.hpp"
#include "corpus/python/python_walk.hpp"
#include "corpus/tables/knobs.hpp"
#include "fuzz/reduce/case_edits.hpp"

namespace stalemate {
namespace {

constexpr const char* kOtherShapes = "other shapes";
constexpr const char* kOtherStrides = "other strides";
constexpr const char* kOtherRequiresGrad = "other requires_grad";
constexpr const char* kOtherAliasing = "other aliasing of arguments";
constexpr const char* kOtherOverlap = "another overlap of arguments";
constexpr const char* kOtherZero = "a zero of the other sign";
constexpr const char* kOtherFloat = "another float argument";
constexpr const char* kOtherPythonValue = "another Python argument";

using Changes = std::set<std::string>;
using KnobState = std::map<std::string, std::string>;

// The knobs that have been set, as they stand at each call.
std::vector<KnobState> knobs_at_calls(const Case& subject) {
  std::vector<KnobState> states;
  KnobState state;
  for (const Step& step : subject.history) {
    if (const auto* set = std::get_if<SetKnob>(&step)) state[set->knob] = set->value;
    if (std::holds_alternative<Restart>(step)) state.clear();
    const auto* call = std::get_if<Call>(&step);
    if (call == nullptr) continue;
    states.push_back(state);
    for (const SetKnob& context : call->contexts) {
      if (!names_autocast_object(context)) states.back()[context.knob] = context.value;
    }
  }
  return states;
}

std::string value_in(const KnobState& state, const std::string& knob) {
  const auto found = state.find(knob);
  return found == state.end() ? std::string(find_knob(knob)->values.front().name) : found->second;
}

void add_argument_changes(const Argument& before, const Argument& after, Changes& changes) {
  const auto note = [&](bool differs, const char* change) {
    if (differs) changes.insert(change);
  };
  std::visit(Overloaded{[&](const TensorSpec& old, const TensorSpec& now) {
                          note(old.dtype != now.dtype, "other dtypes");
                          note(old.shape != now.shape, kOtherShapes);
                          note(old.layout != now.layout, kOtherStrides);
                          note(old.requires_grad != now.requires_grad, kOtherRequiresGrad);
                        },
                        [&](const double& old, const double& now) {
                          note(std::bit_cast<std::uint64_t>(old) != std::bit_cast<std::uint64_t>(now),
                               old == now ? kOtherZero : kOtherFloat);
                        },
                        [&](const Same& old, const Same& now) { note(old.argument != now.argument, kOtherAliasing); },
                        [&](const Ref& old, const Ref& now) { note(old != now, kOtherAliasing); },
                        [&](const Overlap& old, const Overlap& now) {
                          note(old.argument != now.argument || old.start != now.start, kOtherOverlap);
                          note(old.rows != now.rows, kOtherShapes);
                        },
                        [&](const Container& old, const Container& now) {
                          note(old.kind != now.kind || old.items != now.items, "another container argument");
                        },
                        [&]<class Old, class Now>(const Old& old, const Now& now) {
                          if constexpr (std::is_same_v<Old, Now>) {
                            if constexpr (std::is_integral_v<Old>) note(old != now, kOtherPythonValue);
                          } else if constexpr (std::is_same_v<Old, Ref> || std::is_same_v<Now, Ref>) {
                            changes.insert("an argument that is also a variable");
                          } else if constexpr (std::is_same_v<Old, Overlap> || std::is_same_v<Now, Overlap>) {
                            changes.insert(kOtherOverlap);
                          } else {
                            changes.insert(std::is_same_v<Old, Same> || std::is_same_v<Now, Same> ? kOtherAliasing
                                                                                                  : kOtherPythonValue);
                          }
                        }},
             before, after);
}

template <class Wanted>
std::vector<Wanted> variations_of(const Call& call) {
  std::vector<Wanted> found;
  for (const Variation& variation : call.variations) {
    if (const auto* wanted = std::get_if<Wanted>(&variation)) found.push_back(*wanted);
  }
  return found;
}

// An input that a call leaves alone is taken to differ from any value that another call gives it.
void add_replacement_changes(const Call& one, const Call& other, Changes& changes) {
  const std::vector<Replace> others = variations_of<Replace>(other);
  const auto as_argument = [](auto number) { return Argument(number); };
  for (const Replace& replace : variations_of<Replace>(one)) {
    const auto twin = std::ranges::find(others, replace.input, &Replace::input);
    const auto* number = std::get_if<double>(&replace.value);
    if (twin != others.end()) {
      add_argument_changes(std::visit(as_argument, twin->value), std::visit(as_argument, replace.value), changes);
    } else if (number == nullptr) {
      changes.insert(kOtherPythonValue);
    } else {
      changes.insert(*number == 0 && std::signbit(*number) ? kOtherZero : kOtherFloat);
    }
  }
}

void add_variation_changes(const Call& before, const Call& after, Changes& changes) {
  if (variations_of<ScriptCall>(before) != variations_of<ScriptCall>(after)) changes.insert("other arguments");
  if (variations_of<Resize>(before) != variations_of<Resize>(after)) changes.insert(kOtherShapes);
  if (variations_of<Relayout>(before) != variations_of<Relayout>(after)) changes.insert(kOtherStrides);
  if (variations_of<RequireGrad>(before) != variations_of<RequireGrad>(after)) changes.insert(kOtherRequiresGrad);
  if (variations_of<Share>(before) != variations_of<Share>(after)) {
    const auto overlaps = [](const Call& call) {
      return std::ranges::any_of(variations_of<Share>(call),
                                 [](const Share& share) { return share.shift.has_value(); });
    };
    changes.insert(overlaps(before) || overlaps(after) ? kOtherOverlap : kOtherAliasing);
  }
  add_replacement_changes(before, after, changes);
  add_replacement_changes(after, before, changes);
}

void add_step_change(const Program& program, const Step& step, Changes& changes) {
  std::visit(
      Overloaded{
          [&](const SetSlot& set) {
            const bool autocast = std::holds_alternative<AutocastObject>(set.value);
            const Slot& slot = *find_slot(program, set.slot);
            changes.insert("a changed " + (autocast ? "autocast object" : words_of(slot.place)));
            if (std::holds_alternative<TensorSpec>(set.value)) add_argument_changes(slot.initial, set.value, changes);
          },
          [&](const ChangeModule& change) {
            const bool mode = change.change == ModuleChange::train || change.change == ModuleChange::eval;
            changes.insert("a module's " + (mode ? "change of mode" : words_of(change.change)));
          },
          [&](const Redefine& twin) {
            const FunctionKind kind = find_function(program, twin.function)->kind;
            changes.insert("a redefined " + (kind <= FunctionKind::module ? "function" : words_of(kind)));
          },
          [&](const Run&) { changes.insert("a change to Python state"); },
          // Arguments and knobs are compared from call to call, and the rest leave what a call computes as it was.
          [](const OneOf<Call, SetKnob, Backward, Reset, Restart, ReloadArtifacts> auto&) {},
      },
      step);
}

}  // namespace

std::vector<KnobChange> knob_changes(const Case& subject) {
  const std::vector<KnobState> states = knobs_at_calls(subject);
  std::vector<KnobChange> changes;
  for (const std::string& knob : knobs_in(subject)) {
    for (const KnobState& earlier : states | std::views::reverse) {
      KnobChange change{.knob = knob, .before = value_in(earlier, knob), .after = value_in(states.back(), knob)};
      if (change.before == change.after) continue;
      changes.push_back(std::move(change));
      break;
    }
  }
  return changes;
}

std::map<std::string, Edits> changes_in(const Case& subject) {
  std::map<std::string, Edits> undoing;
  for (const KnobChange& change : knob_changes(subject)) {
    undoing[change.knob] = {[change](Case& edited) { hold_knob(edited, change.knob, change.after); }};
  }
  const auto note = [&](Changes& changes, const Edit& edit) {
    for (const std::string& change : std::exchange(changes, {})) undoing[change].push_back(edit);
  };
  Changes changes;
  const Call last = *steps_of<Call>(subject).back();
  const auto first_call = static_cast<std::size_t>(
      std::ranges::find_if(subject.history, [](const Step& step) { return std::holds_alternative<Call>(step); }) -
      subject.history.begin());
  for (std::size_t step = subject.history.size(); step-- > first_call;) {
    add_step_change(subject.program, subject.history[step], changes);
    note(changes, [step](Case& edited) {
      const bool twin = std::holds_alternative<Redefine>(edited.history[step]);
      // A function is still defined again, so that only its difference goes.
      if (twin) edited.history[step] = Redefine{.function = std::get<Redefine>(edited.history[step]).function};
      if (!twin) erase_at(edited.history, step);
    });
    const auto* call = std::get_if<Call>(&subject.history[step]);
    if (call == nullptr) continue;
    add_variation_changes(*call, last, changes);
    note(changes, [step, variations = last.variations](Case& edited) {
      std::get<Call>(edited.history[step]).variations = variations;
    });
    for (std::size_t index = 0; index < call->arguments.size(); ++index) {
      add_argument_changes(call->arguments[index], last.arguments[index], changes);
      if (is_of_setup(subject.program, last.arguments[index]) && changes.erase(kOtherAliasing) > 0)
        changes.insert(kOtherPythonValue);
      note(changes, [step, index, argument = last.arguments[index]](Case& edited) {
        std::get<Call>(edited.history[step]).arguments[index] = argument;
      });
    }
  }
  return undoing;
}

void hold_knob(Case& subject, const std::string& name, const std::string& value) {
  erase_steps<SetKnob>(subject, [&](const SetKnob& step) { return step.knob == name; });
  for (Call* call : steps_of<Call>(subject))
    std::erase_if(call->contexts, [&](const SetKnob& context) { return context.knob == name; });
  const Knob& knob = *find_knob(name);
  if (value == knob.values.front().name) return;
  const SetKnob setting{.knob = name, .value = value};
  if (knob.setter.empty()) {
    for (Call* call : steps_of<Call>(subject)) call->contexts.push_back(setting);
  } else {
    subject.history.emplace(subject.history.begin(), setting);
  }
}

bool turns_dynamic(const Case& subject) {
  const auto changes = changes_in(subject);
  return changes.contains(kOtherShapes) || changes.contains(kOtherFloat) || changes.contains(kOtherPythonValue) ||
         !steps_of<SetSlot>(subject).empty() || (!subject.program.setup.empty() && steps_of<Call>(subject).size() > 1);
}

}  // namespace stalemate
