#include "fuzz/search/features.hpp"

#include <algorithm>
#include <map>
#include <ranges>
#include <set>
#include <string_view>
#include <utility>

#include "corpus/calls/catalogue.hpp"
#include "corpus/ir/walk.hpp"
#include "corpus/overloaded.hpp"
#include "corpus/python/python_walk.hpp"
#include "corpus/tables/delivery.hpp"
#include "corpus/tables/settings.hpp"

namespace stalemate {
namespace {

constexpr Feature kNotALine = Feature{1} << 63U;

// FNV-1a, since std::hash may differ between builds and features are stored.
constexpr Feature kHashStart = 0xcbf29ce484222325;
constexpr Feature kHashPrime = 0x100000001b3;

Feature mix(Feature hash, std::uint64_t number) { return (hash ^ number ^ (number >> 32U)) * kHashPrime; }
Feature mix(Feature hash, std::string_view text) {
  for (const char letter : text) hash = mix(hash, static_cast<std::uint64_t>(letter));
  return hash * kHashPrime;
}

template <class... Parts>
Feature feature(const Parts&... parts) {
  Feature hash = kHashStart;
  ((hash = mix(hash, parts)), ...);
  return hash | kNotALine;
}

template <class Enum>
std::uint64_t number(Enum value) {
  return static_cast<std::uint64_t>(value);
}

void add_argument_changes(const Argument& before, const Argument& after, std::vector<Feature>& changes) {
  const auto* old_tensor = std::get_if<TensorSpec>(&before);
  const auto* new_tensor = std::get_if<TensorSpec>(&after);
  if (before.index() != after.index()) changes.push_back(feature("argument", before.index(), after.index()));
  if (const auto* real = std::get_if<double>(&after);
      real != nullptr && before.index() == after.index() && *real != std::get<double>(before)) {
    changes.push_back(feature("float"));
  }
  if (old_tensor == nullptr || new_tensor == nullptr) return;
  if (old_tensor->shape != new_tensor->shape) changes.push_back(feature("shape"));
  // The compiler specialises on these two sizes.
  for (const std::int64_t size : {0, 1}) {
    if (std::ranges::count(new_tensor->shape, size) > std::ranges::count(old_tensor->shape, size))
      changes.push_back(feature("size", number(size)));
  }
  if (old_tensor->dtype != new_tensor->dtype) changes.push_back(feature("dtype"));
  if (old_tensor->layout != new_tensor->layout) changes.push_back(feature("layout", number(new_tensor->layout)));
  if (old_tensor->requires_grad != new_tensor->requires_grad) changes.push_back(feature("requires_grad"));
  if (old_tensor->marks.size() != new_tensor->marks.size()) changes.push_back(feature("marks"));
}

Feature change_in(const Program& program, const Step& step) {
  return std::visit(Overloaded{
                        [](const SetKnob& setting) { return feature(setting.knob, setting.value); },
                        [](const ChangeModule& change) { return feature("module", number(change.change)); },
                        [&](const SetSlot& change) {
                          return feature("slot", number(find_slot(program, change.slot)->place), change.value.index());
                        },
                        [](const Run& run) { return feature("run", run.body.empty() ? "" : run.body.back().op); },
                        [&](const OneOf<Call, Backward, Redefine, Reset, Restart, ReloadArtifacts> auto&) {
                          return feature("step", step.index());
                        },
                    },
                    step);
}

// For each step that is a call, what has changed since the call before.
std::vector<std::vector<Feature>> changes_by_step(const Case& subject) {
  std::vector<std::vector<Feature>> changes(subject.history.size());
  std::vector<Feature> pending;
  const Call* previous = nullptr;
  for (const auto& [index, step] : std::views::enumerate(subject.history)) {
    const auto* call = std::get_if<Call>(&step);
    if (call == nullptr) {
      pending.push_back(change_in(subject.program, step));
      continue;
    }
    for (const SetKnob& context : call->contexts) {
      if (previous == nullptr || !std::ranges::contains(previous->contexts, context))
        pending.push_back(feature(context.knob, context.value));
    }
    if (previous != nullptr) {
      for (const auto& [before, after] : std::views::zip(previous->arguments, call->arguments))
        add_argument_changes(before, after, pending);
    }
    changes[index] = std::exchange(pending, {});
    previous = call;
  }
  return changes;
}

std::string_view answering_cache(const StepObservation& step) {
  if (!step.counters.contains("stats.unique_graphs")) return step.ran_compiled_code ? "dynamo" : "not compiled";
  if (step.counters.contains("aot_autograd.autograd_cache_hit")) return "aotautograd";
  return step.counters.contains("inductor.fxgraph_cache_hit") ? "fx graph" : "none";
}

// A new pairing of familiar things reaches few new lines, an operator some tens, a Python construct up to a hundred,
// and a setting or a way of capturing whole passes.
constexpr double kPairing = 0.3;
constexpr double kOperator = 2;
constexpr double kConstruct = 4;
constexpr double kMode = 20;
// A setting is worth as much as a mode if this share of cases have it. A rarer one matters less, or costs more.
constexpr double kCommonSetting = 0.05;
// A smaller program gives a setting's passes little to do, and the setting may only hide what the case is for.
constexpr double kStatementsForSetting = 12;

void add_option_traits(const Case& subject, std::vector<Trait>& traits) {
  const CompileOptions& options = subject.options;
  const std::string route = route_of(options);
  traits.push_back({feature(route, "capture", number(options.strict), number(options.reloaded)), kMode});
  traits.push_back({feature(route, "dynamic", number(options.dynamic.value_or(false))), kConstruct});
  const double reach =
      std::min(1.0, static_cast<double>(statements_of(subject.program).size()) / kStatementsForSetting);
  for (const auto& [name, value] : options.settings) {
    if (const std::optional<Setting> setting = find_setting(name))
      traits.push_back({feature(route, name, value), reach * kMode * setting->share / kCommonSetting});
  }
}

Feature sort_of(const Argument& argument) {
  if (const auto* container = std::get_if<Container>(&argument)) return feature("container", number(container->kind));
  if (const auto* layer = std::get_if<Layer>(&argument)) return feature("layer", layer->type);
  return feature("sort", argument.index());
}

// Dynamo alone reads the Python, so what one backend has tried counts for all.
void add_python_traits(const Program& program, std::vector<Trait>& traits) {
  for (const Slot& slot : program.slots) {
    traits.push_back({feature("place", number(slot.place)), kConstruct});
    traits.push_back({sort_of(slot.initial), kConstruct});
    traits.push_back({feature(sort_of(slot.initial), number(slot.place)), kOperator});
  }
  for (const Statement* statement : statements_of(program)) {
    const FormRow& row = form_row_of(*statement);
    traits.push_back({feature("statement", number(row.form)), kConstruct});
    if (row.has_setting)
      traits.push_back({feature("inside", number(row.form), setting_of(*statement).knob), kConstruct});
  }
}

// A row, and a row together with each row that has made one of its operands.
void add_general_python_traits(const Case& subject, std::vector<Trait>& traits) {
  std::map<Name, std::string_view> makers;
  for (const Statement* statement : python_statements(subject)) {
    traits.push_back({feature(statement->op), kConstruct});
    for (const Name* read : reads_of(*statement)) traits.push_back({feature(statement->op, makers[*read]), kPairing});
    for (const Name& result : statement->results) makers[result] = statement->op;
  }
}

void add_argument_traits(const std::string& route, const Call& call, std::vector<Trait>& traits) {
  for (const Argument& argument : call.arguments) {
    traits.push_back({feature(route, sort_of(argument)), kOperator});
    const auto* tensor = std::get_if<TensorSpec>(&argument);
    if (tensor == nullptr) continue;
    traits.push_back({feature(route, "dtype", number(tensor->dtype)), kConstruct});
    traits.push_back({feature(route, "laid out", number(tensor->layout)), kOperator});
    for (const Mark& mark : tensor->marks) traits.push_back({feature(route, "mark", number(mark.kind)), kConstruct});
  }
}

}  // namespace

bool is_line(Feature feature) { return (feature & kNotALine) == 0; }

std::vector<Feature> features_of(const Case& subject, const CaseResult& case_result) {
  std::vector<Feature> features;
  features.reserve(case_result.lines.size());
  for (const std::uint64_t line : case_result.lines) features.push_back(line & ~kNotALine);

  const auto changes = changes_by_step(subject);
  for (const StepObservation& step : case_result.compiled.steps) {
    for (const Feature change : changes.at(step.step))
      features.push_back(feature(route_of(subject.options), change, answering_cache(step)));
    for (const std::string& counter : step.counters | std::views::keys) {
      // Other groups are keyed by messages, with names and sizes in them.
      if (counter.starts_with("inductor.") || counter.starts_with("aot_autograd.") ||
          counter.starts_with(kPatternPrefix))
        features.push_back(feature(counter));
    }
  }
  std::ranges::sort(features);
  features.erase(std::ranges::unique(features).begin(), features.end());
  return features;
}

std::vector<Trait> traits_of(const Case& subject, const Prediction& prediction) {
  std::vector<Trait> traits;
  const std::string route = route_of(subject.options);
  add_option_traits(subject, traits);
  add_python_traits(subject.program, traits);
  add_general_python_traits(subject, traits);
  for (const Function* function : functions_of(subject.program))
    traits.push_back({feature(route, "function", number(function->kind)), kConstruct});

  const auto changes = changes_by_step(subject);
  for (const CallPrediction& call : prediction) {
    add_argument_traits(route, std::get<Call>(subject.history[call.step]), traits);
    std::set<Family> families;
    for (const OperatorUse& use : call.live) {
      const Feature row = feature(route, use.row->name);
      traits.push_back({row, kOperator});
      if (use.requires_grad) traits.push_back({feature(row, "gradient"), kOperator});
      traits.push_back({feature(row, "dtype", number(use.dtype.value_or(DType::boolean))), kPairing});
      traits.push_back({feature(row, "form", number(use.spelling), number(use.requires_grad)), kPairing});
      families.insert(use.row->family);
    }
    for (const Feature change : changes[call.step]) {
      traits.push_back({feature(route, change), kOperator});
      if (subject.options.dynamic.value_or(false)) traits.push_back({feature(route, change, "dynamic"), kOperator});
      for (const Family family : families) traits.push_back({feature(route, change, number(family)), kPairing});
    }
  }
  std::ranges::sort(traits, {}, &Trait::id);
  traits.erase(std::ranges::unique(traits, {}, &Trait::id).begin(), traits.end());
  return traits;
}

int changed_calls(const Case& subject) {
  const auto first =
      std::ranges::find_if(subject.history, [](const Step& step) { return std::holds_alternative<Call>(step); });
  const auto is_change = [backward = change_in(subject.program, Backward{})](Feature change) {
    return change != backward;
  };
  const auto changes = changes_by_step(subject);
  return static_cast<int>(
      std::ranges::count_if(changes | std::views::drop(first - subject.history.begin() + 1),
                            [&](const auto& of_step) { return std::ranges::any_of(of_step, is_change); }));
}

}  // namespace stalemate
