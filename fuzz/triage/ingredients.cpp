#include "fuzz/triage/ingredients.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <map>
#include <ranges>

#include <fmt/format.h>
#include <magic_enum/magic_enum.hpp>

#include "corpus/ir/walk.hpp"
#include "corpus/overloaded.hpp"
#include "corpus/tables/knobs.hpp"
#include "fuzz/reduce/case_edits.hpp"
#include "fuzz/reduce/slice.hpp"

namespace stalemate {
namespace {

constexpr const char* kDynamicShapes = "dynamic shapes";
constexpr const char* kOtherShapes = "other shapes";
constexpr const char* kOtherStrides = "other strides";
constexpr const char* kOtherRequiresGrad = "other requires_grad";
constexpr const char* kOtherAliasing = "other aliasing of arguments";
constexpr const char* kOtherOverlap = "another overlap of arguments";
constexpr const char* kOtherZero = "a zero of the other sign";
constexpr const char* kOtherFloat = "another float argument";
constexpr const char* kOtherPythonValue = "another Python argument";

using KnobState = std::map<std::string, std::string>;

template <class Enum>
std::string words_of(Enum value) {
  std::string words(magic_enum::enum_name(value));
  std::ranges::replace(words, '_', ' ');
  return words;
}

void add_statement_features(const Statement& statement, Ingredients& features) {
  const auto* apply = std::get_if<Apply>(&statement);
  if (apply != nullptr && is_write(*apply) && find_operator(apply->op)->family != Family::python) {
    features.insert("an in-place write");
  }
  if (std::holds_alternative<If>(statement)) features.insert("a branch");
  if (std::holds_alternative<Repeat>(statement)) features.insert("a loop");
  if (std::holds_alternative<Try>(statement)) features.insert("a caught exception");
  if (std::holds_alternative<GraphBreak>(statement)) features.insert("a graph break");
}

void add_argument_features(const Argument& argument, Ingredients& features) {
  if (std::holds_alternative<Same>(argument) || std::holds_alternative<Overlap>(argument) ||
      std::holds_alternative<Ref>(argument)) {
    features.insert(kAliasedArguments);
  }
  if (const auto* layer = std::get_if<Layer>(&argument)) features.insert(layer->type + " layer");
  if (const auto* tensor = std::get_if<TensorSpec>(&argument)) {
    for (const Mark& mark : tensor->marks) {
      if (mark.kind == MarkKind::unbacked) features.insert("unbacked sizes");
      if (mark.kind == MarkKind::dynamic || mark.kind == MarkKind::maybe_dynamic) features.insert(kDynamicShapes);
    }
  }
}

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

void add_argument_changes(const Argument& before, const Argument& after, Ingredients& changes) {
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
void add_replacement_changes(const Call& one, const Call& other, Ingredients& changes) {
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

void add_variation_changes(const Call& before, const Call& after, Ingredients& changes) {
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

void add_step_change(const Program& program, const Step& step, Ingredients& changes) {
  if (const auto* set = std::get_if<SetSlot>(&step)) {
    const bool autocast = std::holds_alternative<AutocastObject>(set->value);
    const Slot& slot = *find_slot(program, set->slot);
    changes.insert("a changed " + (autocast ? "autocast object" : words_of(slot.place)));
    if (std::holds_alternative<TensorSpec>(set->value)) add_argument_changes(slot.initial, set->value, changes);
  }
  if (const auto* change = std::get_if<ChangeModule>(&step)) {
    const bool mode = change->change == ModuleChange::train || change->change == ModuleChange::eval;
    changes.insert("a module's " + (mode ? "change of mode" : words_of(change->change)));
  }
  if (const auto* twin = std::get_if<Redefine>(&step)) {
    const FunctionKind kind = find_function(program, twin->function)->kind;
    changes.insert("a redefined " + (kind <= FunctionKind::module ? "function" : words_of(kind)));
  }
}

}  // namespace

Ingredients features_of(const Case& subject) {
  Ingredients features = knobs_in(subject);
  for (const std::string& setting : std::views::keys(subject.options.settings)) features.insert(setting);
  if (subject.options.dynamic.value_or(turns_dynamic(subject))) features.insert(kDynamicShapes);
  for (const Statement* statement : statements_of(subject.program)) add_statement_features(*statement, features);
  for (const Function* function : functions_of(subject.program)) {
    if (function->kind != FunctionKind::plain) features.insert(words_of(function->kind));
  }
  for (const Slot& slot : subject.program.slots) {
    if (slot.place != Place::global && slot.place != Place::submodule) features.insert(words_of(slot.place));
  }
  Case copy = subject;
  for (const Argument* argument : arguments_of(copy)) add_argument_features(*argument, features);
  for (const Call* call : steps_of<Call>(subject)) {
    if (!variations_of<Share>(*call).empty()) features.insert(kAliasedArguments);
  }
  return features;
}

Ingredients data_of(const Case& subject) {
  Ingredients data;
  Case copy = subject;
  for (const TensorSpec* tensor : tensors_of(copy)) {
    if (tensor->dtype == DType::boolean) data.insert("bool input");
    if (kIntegers.contains(tensor->dtype)) data.insert(kIntegerInput);
    if (kHalves.contains(tensor->dtype)) data.insert("half-precision input");
    if (kComplex.contains(tensor->dtype)) data.insert("complex input");
    if (tensor->layout != Layout::contiguous) data.insert(words_of(tensor->layout) + " input");
    if (numel(tensor->shape) == 0) data.insert("empty input");
  }
  if (const auto& model = subject.program.model; model && model->dtype) data.emplace(name_of(*model->dtype));
  for (const Call* call : steps_of<Call>(subject)) {
    for (const Relayout& relayout : variations_of<Relayout>(*call)) data.insert(words_of(relayout.layout) + " input");
  }
  return data;
}

std::optional<std::string> any_of_family(const Operator& row) {
  if (row.family == Family::python && row.writes) return "a change to a container";
  static const std::map<Family, std::string> phrases = {
      {Family::view, "a view"},       {Family::reduction, "a reduction"}, {Family::scatter, "a scatter"},
      {Family::factory, "a factory"}, {Family::random, "a random draw"},  {Family::raising, "an operator that raises"}};
  const auto found = phrases.find(row.family);
  return found == phrases.end() ? std::nullopt : std::optional(found->second);
}

Ingredients ingredients_of(const Case& subject) {
  Ingredients ingredients = features_of(subject);
  ingredients.merge(data_of(subject));
  ingredients.merge(operators_in(subject));
  for (const Statement* statement : statements_of(subject.program)) {
    const auto* apply = std::get_if<Apply>(statement);
    if (apply == nullptr) continue;
    if (apply->spelling == Spelling::out) ingredients.insert(kOutArgument);
    if (const auto phrase = any_of_family(*find_operator(apply->op))) ingredients.insert(*phrase);
  }
  return ingredients;
}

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

Ingredients changes_in(const Case& subject) {
  Ingredients changes;
  for (const KnobChange& change : knob_changes(subject)) changes.insert(change.knob);
  const std::vector<const Call*> calls = steps_of<Call>(subject);
  for (const Call* earlier : calls) {
    add_variation_changes(*earlier, *calls.back(), changes);
    for (std::size_t index = 0; index < earlier->arguments.size(); ++index) {
      add_argument_changes(earlier->arguments[index], calls.back()->arguments[index], changes);
    }
  }
  const auto first_call =
      std::ranges::find_if(subject.history, [](const Step& step) { return std::holds_alternative<Call>(step); });
  for (const Step& step : std::ranges::subrange(first_call, subject.history.end()))
    add_step_change(subject.program, step, changes);
  return changes;
}

bool turns_dynamic(const Case& subject) {
  const Ingredients changes = changes_in(subject);
  return changes.contains(kOtherShapes) || changes.contains(kOtherFloat) || changes.contains(kOtherPythonValue) ||
         !steps_of<SetSlot>(subject).empty();
}

}  // namespace stalemate
