#include "fuzz/reduce/slice.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <iterator>
#include <utility>

#include <fmt/format.h>

#include "corpus/ir/walk.hpp"
#include "corpus/operators/operator.hpp"
#include "corpus/python/python_walk.hpp"
#include "fuzz/reduce/case_edits.hpp"
#include "fuzz/reduce/python_edits.hpp"
#include "oracles/reference/model.hpp"

namespace stalemate {
namespace {

// Which statements stay for the sake of their effects alone.
enum class Effects : std::uint8_t { all, on_live_values };

// What a statement's blocks hold is judged apart.
bool has_effect(const Program& program, const Statement& statement) {
  switch (form_of(statement)) {
    case Form::apply: {
      const Family family = operator_of(statement)->family;
      return is_write(statement) || family == Family::random || family == Family::raising || family == Family::layer;
    }
    case Form::assign:
      return binds_slot(program, statement);
    case Form::invoke: {
      const Function* helper = find_function(program, helper_of(statement));
      return helper != nullptr && std::ranges::any_of(statements_of(helper->body), [&](const Statement* inner) {
               return has_effect(program, *inner);
             });
    }
    case Form::direct:
      return is_write(statement);
    case Form::transform:
    case Form::set_knob:
    case Form::python:
      return true;
    case Form::with_knob:
    case Form::branch:
    case Form::for_range:
    case Form::attempt:
    case Form::graph_break:
      return false;
  }
  std::unreachable();
}

// The variable that an operator writes to or returns a view of, or null.
const Name* base_of(const Statement& apply) {
  const Operator* row = operator_of(apply);
  if (row == nullptr || apply.operands.empty() || (!is_write(apply) && row->family != Family::view)) return nullptr;
  const auto* ref = std::get_if<Ref>(apply.spelling == Spelling::out ? &apply.operands.back() : apply.operands.data());
  return ref == nullptr ? nullptr : &ref->name;
}

void insert_reads(const Statement& statement, std::set<Name>& names) {
  for (const Name* read : reads_of(statement)) names.insert(*read);
}

// Finds the statements of one function that its results and some other names depend on, whatever their order.
class Slicer {
 public:
  Slicer(const Case& subject, const Function& function, std::set<Name> roots, Effects effects)
      : subject_(subject), function_(function), live_(std::move(roots)), effects_(effects) {
    live_.insert(function.results.begin(), function.results.end());
    for (std::size_t known = 0;
         std::exchange(known, live_.size() + aliases_.size()) != live_.size() + aliases_.size();) {
      for (const Statement* statement : statements_of(function.body)) visit(*statement);
    }
  }

  [[nodiscard]] Block slice(const Block& block) const {
    Block kept;
    for (const Statement& statement : block) {
      if (!is_needed(statement)) continue;
      kept.push_back(statement);
      for (Block& nested : kept.back().blocks) nested = slice(nested);
    }
    return kept;
  }

 private:
  [[nodiscard]] bool touches_live_memory(const Statement& statement) const {
    const auto is_live = [&](const Name* name) {
      return name != nullptr && (live_.contains(*name) || aliases_.contains(*name));
    };
    // Nothing says which operands a direct call writes to or returns a view of.
    return form_of(statement) == Form::direct ? std::ranges::any_of(reads_of(statement), is_live)
                                              : is_live(base_of(statement));
  }

  [[nodiscard]] bool is_needed(const Statement& statement) const {
    // With neither results nor blocks, it is there for its effect on what follows.
    if (statement.results.empty() && statement.blocks.empty() && form_of(statement) != Form::direct) return true;
    if (std::ranges::any_of(statement.results, [&](const Name& result) { return live_.contains(result); })) return true;
    if (effects_ == Effects::all && has_effect(subject_.program, statement)) return true;
    if (is_write(statement) || (statement.results.empty() && statement.blocks.empty()))
      return touches_live_memory(statement);
    return std::ranges::any_of(statement.blocks, [&](const Block& block) {
      return std::ranges::any_of(block, [&](const Statement& inner) { return is_needed(inner); });
    });
  }

  void visit(const Statement& statement) {
    if (touches_live_memory(statement)) aliases_.insert(statement.results.begin(), statement.results.end());
    if (!is_needed(statement)) return;
    insert_reads(statement, live_);
    for (const Redefine* twin : steps_of<Redefine>(subject_)) {
      if (twin->function == function_.name && twin->replacement && replaces(*twin->replacement, statement)) {
        insert_reads(*twin->replacement, live_);
      }
    }
  }

  const Case& subject_;
  const Function& function_;
  std::set<Name> live_;
  std::set<Name> aliases_;  // Views of live values, through which a write would reach them.
  Effects effects_;
};

void slice_function(Case& subject, Function& function, const std::set<Name>& roots, Effects effects) {
  function.body = Slicer(subject, function, roots, effects).slice(function.body);
  erase_steps<Redefine>(subject, [&](const Redefine& twin) {
    if (twin.function != function.name) return false;
    Program copy = subject.program;
    return !redefine(copy, twin);
  });
}

std::set<Name> names_used_in(const Function& function) {
  std::set<Name> names(function.results.begin(), function.results.end());
  for (const Statement* statement : statements_of(function.body)) {
    insert_reads(*statement, names);
    if (form_of(*statement) == Form::assign) names.insert(statement->results.front());
  }
  return names;
}

std::set<Name> names_used_by_history(const Case& subject) {
  std::set<Name> names;
  for (const Redefine* twin : steps_of<Redefine>(subject)) {
    if (twin->replacement) insert_reads(*twin->replacement, names);
  }
  for (const Call* call : steps_of<Call>(subject)) {
    for (const SetKnob& context : call->contexts) names.insert(context.value);
    for (const Ref* ref : of_type<Ref>(call->arguments)) names.insert(ref->name);
  }
  return names;
}

// False if there was none to remove.
bool remove_unread_definitions(Case& subject, const std::set<Name>& spared) {
  const Program& program = subject.program;
  const auto count = [&] { return program.main.parameters.size() + program.slots.size() + program.helpers.size(); };
  const std::size_t before = count();
  for (const Name& name : unread_names(subject)) {
    if (!spared.contains(name)) remove_definition(subject, name);
  }
  return count() < before;
}

bool is_checked(const Divergence& divergence, std::string_view path) {
  return std::ranges::any_of(std::array{&divergence.path, &divergence.other_path}, [&](const std::string* checked) {
    return checked->starts_with(path) && (checked->size() == path.size() || std::strchr(".[", (*checked)[path.size()]));
  });
}

// The parameters and slots that the failed check looks at after the call, or with a prefix, at their gradients.
std::set<Name> checked_state(const FailingCase& failing, const std::string& prefix = "") {
  const Program& program = failing.subject.program;
  std::set<Name> names;
  for (std::size_t index = 0; index < program.main.parameters.size(); ++index) {
    if (is_checked(failing.divergence, fmt::format("{}args[{}]", prefix, index)))
      names.insert(program.main.parameters[index]);
  }
  std::vector<Name> state = setup_variables(program);
  for (const Slot& slot : program.slots) state.push_back(slot.name);
  for (const Name& name : state) {
    if (is_checked(failing.divergence, (prefix.empty() ? "state." : prefix) + name)) names.insert(name);
  }
  return names;
}

std::vector<Name> checked_results(const FailingCase& failing) {
  const Function& main = failing.subject.program.main;
  const auto* backward = std::get_if<Backward>(&failing.subject.history.at(failing.divergence.step));
  std::vector<Name> names;
  for (std::size_t index = 0; index < main.results.size(); ++index) {
    if (backward != nullptr ? std::ranges::contains(backward->results, index)
                            : is_checked(failing.divergence, fmt::format("result[{}]", index))) {
      names.push_back(main.results[index]);
    }
  }
  if (!names.empty()) return names;
  // A write to a tensor argument makes a graph by itself. For a change to Python state, some result must make one.
  const Call& call = std::get<Call>(failing.subject.history.at(call_of(failing.subject, failing.divergence.step)));
  for (std::size_t index = 0; index < main.parameters.size(); ++index) {
    if (failing.divergence.kind == Kind::mutation && failing.divergence.path == fmt::format("args[{}]", index) &&
        !std::holds_alternative<Container>(call.arguments[index])) {
      return {main.parameters[index]};
    }
  }
  return main.results;
}

// The results that are computed from any of these names.
std::vector<Name> results_reading(const Function& function, std::set<Name> names) {
  for (const Statement* statement : statements_of(function.body)) {
    if (std::ranges::any_of(reads_of(*statement), [&](const Name* read) { return names.contains(*read); }))
      names.insert_range(statement->results);
  }
  std::vector<Name> results = function.results;
  std::erase_if(results, [&](const Name& result) { return !names.contains(result); });
  return results;
}

// A tensor is returned beside what is checked, so that there is a graph.
std::vector<Case> slices_of_python(const FailingCase& failing, const std::set<Name>& state) {
  const std::vector<Name> checked = state.empty() ? checked_results(failing) : std::vector<Name>{};
  Case focused;
  for (const Name& beside : failing.subject.program.main.results) {
    std::vector<Name> results = checked;
    if (!std::ranges::contains(results, beside)) results.insert(results.begin(), beside);
    set_results(focused = truncated(failing), std::move(results));
    if (is_valid(focused)) break;
  }
  std::vector<Case> slices = python_slices(focused, state);
  for (Case& slice : slices) sweep(slice, state);
  std::erase_if(slices, [](const Case& slice) { return !is_valid(slice); });
  slices.push_back(truncated(failing));
  return slices;
}

}  // namespace

std::set<Name> unread_names(const Case& subject) {
  const Program& program = subject.program;
  const std::set<Name> by_history = names_used_by_history(subject);
  std::set<Name> anywhere = by_history;
  std::set<Name> unread;
  for (const Function* function : functions_of(program)) {
    const std::set<Name> used = names_used_in(*function);
    anywhere.insert(used.begin(), used.end());
    std::vector<Name> defined = function == &program.main ? function->parameters : std::vector<Name>{};
    for (const Statement* statement : statements_of(function->body)) defined.append_range(statement->results);
    std::ranges::copy_if(defined, std::inserter(unread, unread.end()),
                         [&](const Name& name) { return !used.contains(name) && !by_history.contains(name); });
  }
  for (const Slot& slot : program.slots) {
    if (!anywhere.contains(slot.name)) unread.insert(slot.name);
  }
  for (const Function& helper : program.helpers) {
    if (!anywhere.contains(helper.name)) unread.insert(helper.name);
  }
  return unread;
}

void sweep(Case& subject, const std::set<Name>& spared) {
  for (Function* function : functions_of(subject.program)) slice_function(subject, *function, spared, Effects::all);
  while (remove_unread_definitions(subject, spared)) {
  }
}

Case truncated(const FailingCase& failing) {
  Case subject = failing.subject;
  subject.history.resize(std::min(subject.history.size(), failing.divergence.step + 1));
  return subject;
}

std::vector<Case> slices_of(const FailingCase& failing) {
  if (failing.subject.program.model) return {truncated(failing)};
  const std::set<Name> state = checked_state(failing);
  if (has_python(failing.subject)) return slices_of_python(failing, state);
  Case focused = truncated(failing);
  set_results(focused, checked_results(failing));

  Case cautious = focused;
  sweep(cautious, state);
  Case bold = cautious;
  slice_function(bold, bold.program.main, state, Effects::on_live_values);
  sweep(bold, state);

  std::vector<Case> slices = {std::move(bold), std::move(cautious), std::move(focused)};

  // An input gets its gradient only from the results that read it.
  const std::vector<Name> reading = results_reading(slices.front().program.main, checked_state(failing, "grad."));
  if (!reading.empty() && reading != slices.front().program.main.results) {
    Case narrow = slices.front();
    set_results(narrow, reading);
    slice_function(narrow, narrow.program.main, state, Effects::on_live_values);
    sweep(narrow, state);
    slices.insert(slices.begin(), std::move(narrow));
  }
  std::erase_if(slices, [](const Case& slice) { return !is_valid(slice); });
  slices.push_back(truncated(failing));
  return slices;
}

std::optional<Case> with_wrong_results_only(const FailingCase& failing) {
  if (failing.subject.program.model || has_python(failing.subject) || failing.others.empty()) return std::nullopt;
  std::set<Name> wrong;
  std::set<Name> state;
  for (const Divergence& divergence : failing.others) {
    const FailingCase one{.subject = failing.subject, .divergence = divergence};
    wrong.insert_range(slices_of(one).front().program.main.results);
    state.merge(checked_state(one));
  }
  std::vector<Name> results = failing.subject.program.main.results;
  std::erase_if(results, [&](const Name& result) { return !wrong.contains(result); });
  Case subject = failing.subject;
  set_results(subject, std::move(results));
  sweep(subject, state);
  const bool is_halved = 2 * statements_of(subject.program).size() < statements_of(failing.subject.program).size();
  return is_halved && is_valid(subject) ? std::optional(std::move(subject)) : std::nullopt;
}

}  // namespace stalemate
