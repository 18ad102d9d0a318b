#include "fuzz/generation/history_writer.hpp"

#include <algorithm>
#include <ranges>

#include "corpus/ir/walk.hpp"
#include "corpus/overloaded.hpp"
#include "corpus/tables/backends.hpp"
#include "fuzz/generation/knob_choice.hpp"
#include "fuzz/generation/themes.hpp"
#include "fuzz/reduce/case_edits.hpp"

namespace stalemate {
namespace {

// Dynamo compiles a function eight times at most, and runs it eagerly after that.
constexpr int kMostChangedCalls = 7;
constexpr int kTriesForMove = 3;

bool has_setter(const Knob& knob) { return !knob.setter.empty(); }

// An alias must stay after, and of the same kind as, the tensor that it aliases.
bool aliases_are_sound(const Call& call) {
  return std::ranges::all_of(call.arguments, [&](const Argument& argument) {
    if (const auto* same = std::get_if<Same>(&argument))
      return std::holds_alternative<TensorSpec>(call.arguments[same->argument]);
    const auto* overlap = std::get_if<Overlap>(&argument);
    const auto* base = overlap != nullptr ? std::get_if<TensorSpec>(&call.arguments[overlap->argument]) : nullptr;
    return overlap == nullptr ||
           (base != nullptr && base->layout == Layout::contiguous && !base->requires_grad && numel(base->shape) > 0);
  });
}

}  // namespace

HistoryWriter::HistoryWriter(Case& subject, const SwarmConfig& swarm, Rng& rng)
    : subject_(&subject),
      swarm_(&swarm),
      rng_(&rng),
      timeline_(subject.program),
      families_(families_in(subject.program)),
      is_long_(statements_of(subject.program).size() > kLongProgram) {
  for (const Step& step : subject.history) {
    timeline_.take(step);
    note(step);
  }
}

void HistoryWriter::note(const Step& step) {
  std::visit(Overloaded{
                 [&](const Call& call) {
                   latest_ = call;
                   ++calls_;
                 },
                 [&](const SetKnob& setting) { knobs_[setting.knob] = setting.value; },
                 [&](const SetSlot& change) { slots_[change.slot] = change.value; },
                 [&](const Restart&) {
                   knobs_.clear();
                   slots_.clear();
                 },
                 [](const OneOf<Backward, ChangeModule, Redefine, Reset, ReloadArtifacts, Run> auto&) {},
             },
             step);
}

bool HistoryWriter::take(const std::vector<Step>& steps) {
  Timeline trial = timeline_;
  try {
    for (const Step& step : steps) trial.take(step);
  } catch (const Invalid&) {
    return false;
  }
  timeline_ = std::move(trial);
  for (const Step& step : steps) {
    note(step);
    subject_->history.push_back(step);
  }
  return true;
}

bool HistoryWriter::make(const Move& move) {
  std::vector<Step> steps = move.steps;
  steps.emplace_back(move.call);
  if (!aliases_are_sound(move.call) || !take(steps)) return false;
  if (rng_->chance(swarm_->requires_grad > 0 ? 0.9 : 0.3)) write_backward();
  return true;
}

void HistoryWriter::write_backward() {
  const CallPrediction* call = timeline_.open_call();
  if (call == nullptr || !call->can_run_backward) return;
  Backward backward{.weighted = rng_->chance(0.6)};
  for (const auto& [index, result] : std::views::enumerate(call->results)) {
    const auto* tensor = std::get_if<Tensor>(&result);
    if (tensor != nullptr && tensor->requires_grad && kFloats.contains(tensor->dtype) &&
        (backward.results.empty() || rng_->chance(0.9))) {
      backward.results.push_back(index);
    }
  }
  if (backward.results.empty()) return;

  // A knob that is off its starting value has probably shaped the backward graph, so it is the one to change.
  if (rng_->chance(knobs_.empty() ? 0.05 : 0.25)) {
    const Knob& knob =
        knobs_.empty() ? draw_knob(*rng_, [&](const Knob& row) { return has_setter(row) ? aim_at(row, families_) : 0; })
                       : *find_knob(rng_->pick(knobs_).first);
    if (take({draw_setting(*rng_, knob, value_of(knob, {})), backward})) return;
  }
  if (!take({backward}) && timeline_.interpreter().modes().autocast) take({SetKnob{"autocast", "off"}, backward});
}

void HistoryWriter::open(const Call& call) {
  latest_ = call;
  for (int tries = 0; tries < kTriesForMove; ++tries) {
    Move move{.call = call};
    if (rng_->chance(swarm_->aliasing)) change_of_aliasing(*rng_, call)(*rng_, move.call);
    if (rng_->chance(swarm_->passed_slots.value_or(swarm_->slots / 2)))
      change_of_identity(*rng_, call, subject_->program)(*rng_, move.call);
    if (rng_->chance(2 * swarm_->marks)) add_mark(*rng_, move.call);
    // Freezing applies only where no graph is recorded.
    if (subject_->options.settings.contains("freezing")) move.call.contexts.push_back({"grad_mode", "off"});
    if (has_module(subject_->program) && rng_->chance(0.3)) move.steps.emplace_back(ChangeModule{ModuleChange::eval});
    if (rng_->chance(swarm_->knob != nullptr ? 0.3 : 0.15) && swarm_->swept.empty())
      of_knob(swarm_->knob != nullptr ? *swarm_->knob : choose_knob()).change(move);
    if (make(move)) return;
  }
  make({.call = call});
}

// False if not one of its moves was valid.
bool HistoryWriter::play(const Episode& episode) {
  int made = 0;
  for (int attempt = 0; made < episode.times && attempt < episode.times + kTriesForMove && calls_ < kMostChangedCalls;
       ++attempt) {
    Move move{.call = latest_};
    if (made == 0) add_cache_step(move);
    if (!episode.change(move)) break;
    made += static_cast<int>(make(move));
  }
  return made > 0;
}

void HistoryWriter::extend() {
  int episodes = rng_->weighted<int>({{is_long_ ? 12 : 0, 0}, {6, 1}, {is_long_ ? 0 : 3, 2}});
  const auto themed = row_of(swarm_->theme).episode;
  if (swarm_->theme != Theme::none && (themed == nullptr || play((this->*themed)())))
    episodes = backend_of(subject_->options.backend).is_costly ? static_cast<int>(rng_->chance(0.15)) : episodes - 1;
  if (!swarm_->swept.empty()) episodes = 0;
  for (int tries = 0; episodes > 0 && tries < 4 * kTriesForMove; ++tries)
    episodes -= static_cast<int>(play(choose_episode()));
  for (auto repeats = rng_->between(2, 3); repeats > 0; --repeats) {
    Move fresh{.call = latest_};
    Move shuffled = fresh;
    if (change_values(*rng_, fresh.call) && make(fresh)) continue;
    if (!shuffle_values(*rng_, shuffled.call) || !make(shuffled)) return;
  }
}

// After one of these Dynamo has forgotten the function, so that only the caches below it stand between two calls.
void HistoryWriter::add_cache_step(Move& move) {
  const bool has_disk_caches = backend_of(subject_->options.backend).has_disk_caches;
  if (!rng_->chance(has_disk_caches ? swarm_->fresh_starts : 0.03)) return;
  move.steps.push_back(has_disk_caches ? rng_->weighted<Step>({{6, Reset{}}, {2, Restart{}}, {1, ReloadArtifacts{}}})
                                       : Reset{});
}

HistoryWriter::Episode HistoryWriter::choose_episode() {
  const Program& program = subject_->program;
  const bool is_aliased = !of_type<Same>(latest_.arguments).empty() || !of_type<Overlap>(latest_.arguments).empty();
  const bool passes_slot = !of_type<Ref>(latest_.arguments).empty();
  const auto when = [](bool applies, double weight) { return applies ? weight : 0; };

  using Maker = std::function<Episode()>;
  return rng_->weighted<Maker>({
      {4, [&] { return of_knob(choose_knob()); }},
      {when(std::ranges::any_of(latest_.arguments, is_python_value), 7),
       [&] { return of_arguments(change_of_python_value(*rng_, latest_), 3); }},
      {when(!program.slots.empty(), 6), [&] { return of_slot(rng_->pick(program.slots)); }},
      {when(has_module(program), 6), [&] { return of_module(); }},
      {is_long_ ? 0.7 : 3, [&] { return of_arguments(change_of_size(*rng_, latest_), 3); }},
      {1, [&] { return of_arguments(change_of_dtype(*rng_, latest_), 1); }},
      {2, [&] { return of_arguments(change_of_layout(*rng_, latest_), 2); }},
      {0.5, [&] { return of_arguments(change_of_requires_grad(*rng_, latest_), 1); }},
      {is_aliased ? 15 : 0.5 + 6 * swarm_->aliasing,
       [&] { return of_arguments(change_of_aliasing(*rng_, latest_), 2); }},
      {passes_slot ? 15 : swarm_->slots, [&] { return of_arguments(change_of_identity(*rng_, latest_, program), 1); }},
      {0.2 + swarm_->marks, [&] { return of_arguments(add_mark, 1); }},
      {(backend_of(subject_->options.backend).has_disk_caches ? 1 : 0.3) + when(!program.helpers.empty(), 4),
       [&] { return of_twin(); }},
  })();
}

HistoryWriter::Episode HistoryWriter::repeated(CallChange change, int times) {
  return {.change = of_arguments(std::move(change), 1).change, .times = times};
}

HistoryWriter::Episode HistoryWriter::of_sizes() {
  return repeated(change_of_this_size(*rng_, latest_, swarm_->stretched), 3);
}

HistoryWriter::Episode HistoryWriter::of_layouts() { return repeated(change_of_layout(*rng_, latest_), 2); }

HistoryWriter::Episode HistoryWriter::of_aliasing() {
  return subject_->program.slots.empty() ? repeated(change_of_aliasing(*rng_, latest_), 4)
                                         : repeated(change_of_identity(*rng_, latest_, subject_->program), 2);
}

HistoryWriter::Episode HistoryWriter::of_contexts() {
  return subject_->program.slots.empty() ? of_knob(choose_knob()) : of_slot(rng_->pick(subject_->program.slots));
}

// One value changes at a time, because a guard on any other would hide a missing one. Often they all change together
// first, so that one compile makes them all dynamic.
HistoryWriter::Episode HistoryWriter::of_python_values() {
  std::vector<std::function<bool(Move&)>> changes;
  for (std::size_t index = 0; index < latest_.arguments.size(); ++index) {
    if (!is_python_value(latest_.arguments[index])) continue;
    changes.emplace_back([this, index](Move& move) {
      move.call.arguments[index] = vary(*rng_, move.call.arguments[index]);
      return true;
    });
  }
  for (const Slot& slot : subject_->program.slots) {
    if (is_python_value(slot.initial)) changes.push_back(of_slot(slot).change);
  }
  rng_->shuffle(changes);
  const bool costly = backend_of(subject_->options.backend).is_costly;
  const bool together = rng_->chance(costly ? 0.85 : 0.35);
  const auto change = [changes, together, first = calls_, this](Move& move) {
    if (changes.empty()) return false;
    if (!together || calls_ > first) return changes[calls_ % changes.size()](move);
    return std::ranges::all_of(changes, [&](const auto& each) { return each(move); });
  };
  return {.change = change, .times = std::min(static_cast<int>(changes.size()) + 2, costly ? 4 : kMostChangedCalls)};
}

HistoryWriter::Episode HistoryWriter::of_arguments(CallChange change, int most_times) {
  return {.change = [this, change = std::move(change)](Move& move) { return change(*rng_, move.call); },
          .times = static_cast<int>(rng_->between(1, most_times))};
}

std::string HistoryWriter::value_of(const Knob& knob, const Call& call) const {
  const auto context = std::ranges::find(call.contexts, knob.name, &SetKnob::knob);
  if (context != call.contexts.end()) return context->value;
  const auto set = knobs_.find(std::string(knob.name));
  return set == knobs_.end() ? "" : set->second;
}

const Knob& HistoryWriter::choose_knob() {
  // A knob that is already off its starting value is likelier, to try one unusual value against another.
  if (!knobs_.empty() && rng_->chance(0.3)) return *find_knob(rng_->pick(knobs_).first);
  return draw_knob(*rng_, [&](const Knob& knob) { return aim_at(knob, families_, timeline_.interpreter(), latest_); });
}

// Through its context or through its setter, the same way each time.
std::function<void(HistoryWriter::Move&, const SetKnob&)> HistoryWriter::way_to_set(const Knob& knob) {
  const bool as_context = !has_setter(knob) || (!knob.context.empty() && rng_->chance(0.6));
  return [as_context](Move& move, const SetKnob& setting) {
    std::erase_if(move.call.contexts, [&](const SetKnob& context) { return context.knob == setting.knob; });
    if (as_context) {
      move.call.contexts.push_back(setting);
    } else {
      move.steps.emplace_back(setting);
    }
  };
}

HistoryWriter::Episode HistoryWriter::of_knob(const Knob& knob) {
  const auto change = [this, &knob, set = way_to_set(knob)](Move& move) {
    set(move, draw_setting(*rng_, knob, value_of(knob, move.call)));
    return true;
  };
  const double again = knob.values.size() > 2 ? 0.6 : 0.2;
  return {.change = change, .times = rng_->chance(again) ? 2 : 1};
}

// A cache remembers every earlier value, so one tour of them tries each pair that a key could confuse.
HistoryWriter::Episode HistoryWriter::of_themes_knob() {
  const Knob& knob = *swarm_->knob;
  std::vector<std::string> values;
  for (const KnobValue& value : knob.values) values.emplace_back(value.name);
  const std::string current = value_of(knob, latest_);
  std::erase(values, current.empty() ? std::string(knob.values.front().name) : current);
  rng_->shuffle(values);
  const auto times = static_cast<int>(values.size());
  return {.change =
              [&knob, set = way_to_set(knob), values](Move& move) mutable {
                if (values.empty()) return false;
                set(move, {.knob = std::string(knob.name), .value = values.back()});
                values.pop_back();
                return true;
              },
          .times = times};
}

HistoryWriter::Episode HistoryWriter::of_slot(const Slot& slot) {
  const auto change = [this, &slot](Move& move) {
    const auto changed = slots_.find(slot.name);
    move.steps.emplace_back(
        SetSlot{.slot = slot.name, .value = vary(*rng_, changed == slots_.end() ? slot.initial : changed->second)});
    return true;
  };
  return {.change = change,
          .times = static_cast<int>(rng_->between(1, std::holds_alternative<TensorSpec>(slot.initial) ? 1 : 3))};
}

HistoryWriter::Episode HistoryWriter::of_module() {
  const auto change = [this](Move& move) {
    using enum ModuleChange;
    ChangeModule step{rng_->weighted<ModuleChange>(
        {{1, train}, {3, eval}, {2, cast}, {2, freeze}, {1, unfreeze}, {2, update}, {1, hook}})};
    if (step.change == cast) {
      step.dtype = draw_dtype(*rng_, kFloats - DTypeSet{DType::float32});
      for (TensorSpec* tensor : of_type<TensorSpec>(move.call.arguments)) {
        if (kFloats.contains(tensor->dtype)) tensor->dtype = step.dtype;
      }
    }
    move.steps.emplace_back(step);
    return true;
  };
  return {.change = change, .times = static_cast<int>(rng_->between(1, 2))};
}

HistoryWriter::Episode HistoryWriter::of_twin() {
  return {.change = [this](Move& move) {
    const bool of_helper = !timeline_.program().helpers.empty() && rng_->chance(0.7);
    const Function& function = of_helper ? rng_->pick(timeline_.program().helpers) : timeline_.program().main;
    Redefine twin{.function = function.name};
    const bool has_backward =
        function.kind == FunctionKind::custom_op || function.kind == FunctionKind::autograd_function;
    if (has_backward && rng_->chance(0.6)) {
      twin.gradient_scale = function.gradient_scale + 2;
    } else {
      const std::vector<const Statement*> applies = applies_among(statements_of(function.body));
      if (applies.empty()) return false;
      twin.replacement = vary(*rng_, *rng_->pick(applies));
    }
    move.steps.emplace_back(std::move(twin));
    return true;
  }};
}

}  // namespace stalemate
