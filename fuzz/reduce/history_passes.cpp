#include <algorithm>
#include <ranges>
#include <utility>

#include "corpus/ir/walk.hpp"
#include "corpus/overloaded.hpp"
#include "corpus/tables/knobs.hpp"
#include "fuzz/reduce/case_edits.hpp"
#include "fuzz/reduce/changes.hpp"
#include "fuzz/reduce/passes.hpp"

namespace stalemate {
namespace {

// Makes what a step changes hold from the start, so that the step can go. False for a step that cannot be folded.
bool fold(Program& program, const Step& step) {
  return std::visit(Overloaded{
                        [&](const Redefine& twin) { return redefine(program, twin); },
                        [&](const SetSlot& set) {
                          const auto slot = std::ranges::find(program.slots, set.slot, &Slot::name);
                          if (slot != program.slots.end()) slot->initial = set.value;
                          return true;
                        },
                        [&](const Run& run) {
                          program.setup.append_range(run.body);
                          return true;
                        },
                        [](const OneOf<Call, Backward, SetKnob, ChangeModule, Reset, Restart, ReloadArtifacts> auto&) {
                          return false;
                        },
                    },
                    step);
}

// The program as it stands at the diverging call, with that call and what follows it as the whole history.
Case last_call_alone(const FailingCase& failing) {
  Case subject = failing.subject;
  const auto call = subject.history.begin() + static_cast<std::ptrdiff_t>(call_of(subject, failing.divergence.step));
  for (const Step& step : std::ranges::subrange(subject.history.begin(), call)) fold(subject.program, step);
  subject.history.erase(subject.history.begin(), call);
  std::get<Call>(subject.history.front()).contexts.clear();
  return subject;
}

// Keeps every change of state, but of the calls before the diverging one only `kept`.
Case without_other_calls(const FailingCase& failing, std::optional<std::size_t> kept) {
  Case subject = failing.subject;
  for (std::size_t index = call_of(subject, failing.divergence.step); index-- > 0;) {
    if (is_observed(subject.history[index]) && call_of(subject, index) != kept) erase_at(subject.history, index);
  }
  return subject;
}

Case with_dynamic_shapes(Case subject) {
  subject.options.dynamic = true;
  return subject;
}

// Marks what earlier calls would have made dynamic, and nothing else.
Case with_marks(Case single, const Case& whole) {
  for (const Call* earlier : steps_of<Call>(whole)) mark_resized(*steps_of<Call>(single).back(), *earlier);
  return single;
}

// Two calls with the same arguments, the knob at `before` for the first and at `after` for the second.
Case around_one_change(Case alone, const Knob& knob, std::string_view before, std::string_view after) {
  const Call call = std::get<Call>(alone.history.front());
  const std::string_view initial = knob.values.front().name;
  std::vector<Step> history;
  std::string_view current = initial;
  const bool as_context = knob.setter.empty() || (alone.program.model && !knob.context.empty());
  for (const std::string_view value : {before, after}) {
    const SetKnob setting{.knob = std::string(knob.name), .value = std::string(value)};
    Call next = call;
    if (as_context && value != initial) next.contexts.push_back(setting);
    if (!as_context && std::exchange(current, value) != value) history.emplace_back(setting);
    history.emplace_back(std::move(next));
  }
  alone.history.erase(alone.history.begin());
  alone.history.insert(alone.history.begin(), history.begin(), history.end());
  return alone;
}

void add_single_changes(const FailingCase& failing, std::vector<Case>& guesses) {
  const Case alone = last_call_alone(failing);
  std::vector<Case> longer;
  for (const KnobChange& change : knob_changes(failing.subject)) {
    const Knob& knob = *find_knob(change.knob);
    const std::string_view initial = knob.values.front().name;
    guesses.push_back(around_one_change(alone, knob, initial, change.after == initial ? change.before : change.after));
    longer.push_back(around_one_change(alone, knob, change.before, change.after));
  }
  guesses.append_range(longer);
}

// An edit of the call that is this many calls from the end, which holds even if other steps have come or gone.
Edit edit_call(std::size_t from_end, const std::function<void(Call&, const Call& last)>& change) {
  return [=](Case& subject) {
    const std::vector<Call*> calls = steps_of<Call>(subject);
    change(*calls.at(calls.size() - 1 - from_end), *calls.back());
  };
}

// Gives the tensors of every call one property of those of the last.
template <class Property>
Edit copy_from_last_call(Property TensorSpec::* property) {
  return [=](Case& subject) {
    const std::vector<Call*> calls = steps_of<Call>(subject);
    for (std::size_t index = 0; index < subject.program.main.parameters.size(); ++index) {
      const auto* last = std::get_if<TensorSpec>(&calls.back()->arguments[index]);
      for (Call* call : calls) {
        auto* tensor = std::get_if<TensorSpec>(&call->arguments[index]);
        if (tensor != nullptr && last != nullptr) tensor->*property = last->*property;
      }
    }
  };
}

void turn_contexts_into_setters(Case& subject) {
  std::size_t index = call_of(subject, subject.history.size() - 1);
  for (const SetKnob& context : std::exchange(std::get<Call>(subject.history[index]).contexts, {})) {
    if (find_knob(context.knob)->setter.empty() || names_autocast_object(context)) {
      std::get<Call>(subject.history[index]).contexts.push_back(context);
    } else {
      subject.history.emplace(subject.history.begin() + static_cast<std::ptrdiff_t>(index++), context);
    }
  }
}

}  // namespace

std::vector<Case> short_histories(const FailingCase& failing) {
  const Case& subject = failing.subject;
  const std::size_t calls = steps_of<Call>(subject).size();
  std::vector<Case> guesses = {last_call_alone(failing)};
  if (calls == 1) return guesses;

  const Case single = without_other_calls(failing, std::nullopt);
  if (!knobs_in(single).empty()) guesses.push_back(single);
  add_single_changes(failing, guesses);
  if (turns_dynamic(subject)) {
    guesses.push_back(with_dynamic_shapes(single));
    guesses.push_back(with_marks(single, subject));
  }
  if (calls > 2)
    guesses.push_back(without_other_calls(failing, call_of(subject, call_of(subject, failing.divergence.step) - 1)));
  std::erase_if(guesses, [&](const Case& guess) {
    return guess.history.size() > std::max<std::size_t>(subject.history.size(), 4);
  });
  return guesses;
}

Case first_and_last_call(const FailingCase& failing) {
  const std::vector<Step>& history = failing.subject.history;
  const auto first = std::ranges::find_if(history, is_observed);
  return without_other_calls(failing, static_cast<std::size_t>(first - history.begin()));
}

Edits remove_steps(const FailingCase& failing) {
  const std::vector<Step>& history = failing.subject.history;
  Edits edits;
  for (std::size_t index = history.size(); index-- > 0;) {
    const auto* call = std::get_if<Call>(&history[index]);
    for (std::size_t context = call != nullptr ? call->contexts.size() : 0; context-- > 0;) {
      edits.emplace_back([=](Case& subject) { erase_at(std::get<Call>(subject.history[index]).contexts, context); });
    }
    if (index != failing.divergence.step) edits.emplace_back([=](Case& subject) { erase_at(subject.history, index); });
  }
  return edits;
}

Edits remove_variations(const FailingCase& failing) {
  const std::vector<Step>& history = failing.subject.history;
  Edits edits = {[](Case& subject) {
    if (subject.program.model) subject.program.model->dtype.reset();
  }};
  for (std::size_t index = 0; index < history.size(); ++index) {
    if (std::holds_alternative<Restart>(history[index])) {
      edits.emplace_back([=](Case& subject) { subject.history[index] = Reset{}; });
    }
    const auto* call = std::get_if<Call>(&history[index]);
    for (std::size_t place = call != nullptr ? call->variations.size() : 0; place-- > 0;) {
      edits.emplace_back([=](Case& subject) { erase_at(std::get<Call>(subject.history[index]).variations, place); });
    }
  }
  return edits;
}

Edits remove_options(const FailingCase& failing) {
  Edits edits = {[](Case& subject) { subject.options.fullgraph = false; },
                 [](Case& subject) { subject.options.dynamic.reset(); }};
  if (failing.subject.options.decomposed) edits.emplace_back([](Case& subject) { subject.options.decomposed = false; });
  if (failing.subject.options.strict) edits.emplace_back([](Case& subject) { subject.options.strict = false; });
  for (const std::string& name : std::views::keys(failing.subject.options.settings)) {
    edits.emplace_back([=](Case& subject) { subject.options.settings.erase(name); });
  }
  if (!failing.subject.options.mode.empty()) edits.emplace_back([](Case& subject) { subject.options.mode.clear(); });
  for (const std::string& name : std::views::keys(failing.subject.options.inductor))
    edits.emplace_back([=](Case& subject) { subject.options.inductor.erase(name); });
  return edits;
}

Edits simplify_steps(const FailingCase& failing) {
  Edits edits;
  for (std::size_t index = failing.subject.history.size(); index-- > 0;) {
    edits.emplace_back([=](Case& subject) {
      Step& step = subject.history[index];
      if (auto* backward = std::get_if<Backward>(&step)) backward->weighted = false;
      if (std::holds_alternative<Restart>(step) || std::holds_alternative<ReloadArtifacts>(step)) step = Reset{};
      if (fold(subject.program, step)) erase_at(subject.history, index);
    });
  }
  // Whatever still differs between the calls after this is something that the bug needs.
  for (std::size_t from_end = 1; from_end < steps_of<Call>(failing.subject).size(); ++from_end) {
    edits.push_back(edit_call(from_end, [](Call& call, const Call& last) { call.arguments = last.arguments; }));
    for (std::size_t index = 0; index < failing.subject.program.main.parameters.size(); ++index) {
      edits.push_back(
          edit_call(from_end, [=](Call& call, const Call& last) { call.arguments[index] = last.arguments[index]; }));
    }
  }
  edits.insert(edits.end(), {copy_from_last_call(&TensorSpec::dtype), copy_from_last_call(&TensorSpec::shape),
                             copy_from_last_call(&TensorSpec::layout), copy_from_last_call(&TensorSpec::requires_grad),
                             copy_from_last_call(&TensorSpec::values), turn_contexts_into_setters});
  return edits;
}

}  // namespace stalemate
