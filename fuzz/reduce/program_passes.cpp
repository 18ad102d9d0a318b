#include <algorithm>
#include <map>
#include <ranges>
#include <set>
#include <utility>

#include <fmt/format.h>

#include "corpus/calls/direct_call.hpp"
#include "corpus/ir/walk.hpp"
#include "fuzz/reduce/case_edits.hpp"
#include "fuzz/reduce/passes.hpp"
#include "fuzz/reduce/slice.hpp"
#include "oracles/reference/model.hpp"

namespace stalemate {
namespace {

// A statement of the original case. Sites come last first, so that an edit never moves the site of a later edit.
struct Site {
  Name function;
  std::size_t index = 0;
  const Statement* original = nullptr;
};

std::vector<Site> sites_of(const Program& program) {
  std::vector<Site> sites;
  for (const Function* function : functions_of(program)) {
    std::size_t index = 0;
    for (const Statement* statement : statements_of(function->body))
      sites.push_back({function->name, index++, statement});
  }
  std::ranges::reverse(sites);
  return sites;
}

// The edit does nothing if another has already taken the statement away.
Edit edit_at(const Site& site, std::function<void(Case&, Function&, Statement&)> change) {
  return [name = site.function, index = site.index, form = form_of(*site.original), results = site.original->results,
          change = std::move(change)](Case& subject) {
    Function* function = find_function(subject.program, name);
    if (function == nullptr) return;
    const std::vector<Statement*> statements = statements_of(function->body);
    if (index < statements.size() && form_of(*statements[index]) == form && statements[index]->results == results) {
      change(subject, *function, *statements[index]);
    }
  };
}

void erase_statement(Case& /*subject*/, Function& function, Statement& statement) {
  splice(function.body, &statement, {});
}

// The variables that are bound once and are still in scope at the end of the main function, in order.
std::vector<Name> lasting_variables(const Program& program) {
  std::map<Name, int> bindings;
  for (const Statement* statement : statements_of(program.main.body)) {
    for (const Name& result : statement->results) ++bindings[result];
  }
  std::vector<Name> names;
  const auto collect = [&](this const auto& self, const Block& block) -> void {
    for (const Statement& statement : block) {
      if (!form_row_of(statement).scoped) {
        for (const Block& nested : statement.blocks) self(nested);
      }
      const Operator* row = operator_of(statement);
      if (form_of(statement) == Form::assign || (row != nullptr && row->statement)) continue;
      for (const Name& result : statement.results) {
        if (bindings[result] == 1) names.push_back(result);
      }
    }
  };
  collect(program.main.body);
  return names;
}

// Ends the main function with the statement that binds `name`, and returns that.
Case returning(Case subject, const Name& name, bool with_backward) {
  Function& main = subject.program.main;
  const auto binds_name = [&](const Statement* statement) { return std::ranges::contains(statement->results, name); };
  while (std::ranges::none_of(statements_of(Block{main.body.back()}), binds_name)) main.body.pop_back();
  main.results = {name};
  for (Backward* backward : steps_of<Backward>(subject)) backward->results = {0};
  if (!with_backward) erase_steps<Backward>(subject);
  sweep(subject);
  return subject;
}

void inline_helper(Case& subject, Function& caller, Statement& statement) {
  const Function helper = *find_function(subject.program, helper_of(statement));
  std::set<Name> taken(caller.parameters.begin(), caller.parameters.end());
  for (const Statement* other : statements_of(caller.body)) taken.insert(other->results.begin(), other->results.end());
  std::map<Name, Name> locals;
  const auto localise = [&](Name& name) {
    if (find_slot(subject.program, name) != nullptr || find_function(subject.program, name) != nullptr) return;
    for (std::size_t number = 0; !locals.contains(name); ++number) {
      if (const Name fresh = fmt::format("v{}", number); taken.insert(fresh).second) locals[name] = fresh;
    }
    name = locals[name];
  };

  Block body = helper.body;
  for (Statement* inner : statements_of(body)) {
    for (Name* read : reads_of(*inner)) localise(*read);
    std::ranges::for_each(inner->results, localise);
  }
  for (std::size_t index = 0; index < helper.parameters.size(); ++index) {
    Name parameter = helper.parameters[index];
    localise(parameter);
    body.insert(body.begin(), assign_statement(parameter, statement.operands[index + 1]));
  }
  Ref result{helper.results.front()};
  localise(result.name);
  body.push_back(assign_statement(statement.results.front(), result));
  splice(caller.body, &statement, std::move(body));
}

// Data for a tensor whose real elements are not known, within what the model has promised of them.
std::vector<Number> plausible_values(const Tensor& tensor) {
  std::vector<Number> values;
  for (const std::int64_t value : {1, -2, 3, 0}) {
    const auto number = static_cast<double>(value);
    if (number >= tensor.bounds.low && number <= tensor.bounds.high && (value != 0 || !tensor.bounds.nonzero)) {
      values.emplace_back(value);
    }
  }
  if (values.empty()) values.emplace_back(tensor.bounds.low);
  return values;
}

// A bug that needs the strides of an operand then needs a strided input, whichever view made them.
Layout layout_like(const Tensor& tensor) {
  const Ints strides = tensor.strides.value_or(Ints{});
  if (strides.empty() || strides.back() <= 1 || tensor.shape.back() <= 1) return Layout::contiguous;
  if (strides.size() == 4 && strides[1] == 1) return Layout::channels_last;
  return std::ranges::contains(strides, 1) ? Layout::transposed : Layout::sliced;
}

std::optional<Argument> argument_like(const Value& value, std::vector<Number> elements) {
  if (const auto* flag = std::get_if<bool>(&value)) return *flag;
  if (const auto* whole = std::get_if<std::int64_t>(&value)) return *whole;
  if (const auto* real = std::get_if<double>(&value)) return *real;
  const auto* tensor = std::get_if<Tensor>(&value);
  if (tensor == nullptr || std::ranges::contains(tensor->shape, kUnknownSize)) return std::nullopt;
  return TensorSpec{.dtype = tensor->dtype,
                    .shape = tensor->shape,
                    .values = elements.empty() ? plausible_values(*tensor) : std::move(elements),
                    .layout = layout_like(*tensor),
                    .requires_grad = tensor->requires_grad};
}

// What each call would pass in place of one result, or nothing if some call cannot.
std::vector<Argument> arguments_like(std::size_t result, const Prediction& prediction, const Samples& samples) {
  std::vector<Argument> arguments;
  for (std::size_t call = 0; call < prediction.size(); ++call) {
    if (result >= prediction[call].results.size()) return {};
    const bool sampled = call < samples.size() && result < samples[call].size();
    auto argument =
        argument_like(prediction[call].results[result], sampled ? samples[call][result] : std::vector<Number>{});
    if (!argument) return {};
    arguments.push_back(std::move(*argument));
  }
  return arguments;
}

// `arguments` has, for each result of the statement, what each call passes in its place.
Edit feed(const Site& site, std::vector<std::vector<Argument>> arguments) {
  return edit_at(site, [arguments = std::move(arguments)](Case& subject, Function& main, Statement& statement) {
    main.parameters.append_range(statement.results);
    splice(main.body, &statement, {});
    for (const std::vector<Argument>& of_result : arguments) {
      for (std::size_t index = 0; Call* call : steps_of<Call>(subject)) call->arguments.push_back(of_result[index++]);
    }
  });
}

Edit bypass(const Site& site, Operand stand_in) {
  return edit_at(site, [stand_in = std::move(stand_in)](Case& subject, Function& function, Statement& statement) {
    const std::vector<Name> results = statement.results;
    splice(function.body, &statement, {});
    for (const Name& result : results) substitute(subject, function, result, stand_in);
  });
}

Edit edit_statement(const Site& site, std::function<void(Statement&)> change) {
  return edit_at(site, [change = std::move(change)](Case& /*subject*/, Function& /*function*/, Statement& statement) {
    change(statement);
  });
}

// Each keyword goes, and then each literal that has become the last operand.
Edits simplify_call(const Site& site) {
  const Statement& original = *site.original;
  Edits edits;
  for (std::size_t index = original.operands.size(); index-- > 1;) {
    const bool is_named = !keyword_at(original, index).empty();
    edits.push_back(edit_statement(site, [=](Statement& call) {
      if (index < call.operands.size() && (is_named || index + call.keywords.size() + 1 == call.operands.size()))
        erase_operand(call, index);
    }));
  }
  return edits;
}

}  // namespace

std::optional<Case> with_intermediates_returned(const Case& subject) {
  Case exposed = subject;
  set_results(exposed, {});
  std::vector<Name>& results = exposed.program.main.results;
  for (const Name& name : lasting_variables(subject.program)) {
    results.push_back(name);
    if (!is_valid(exposed)) results.pop_back();
  }
  return results.empty() ? std::nullopt : std::optional(exposed);
}

std::vector<Case> earlier_results(const FailingCase& failing) {
  const Case& subject = failing.subject;
  const bool with_backward = std::holds_alternative<Backward>(subject.history[failing.divergence.step]);
  const auto size_of = [](const Case& guess) { return statements_of(guess.program).size(); };
  std::vector<Case> guesses;
  for (const Name& name : lasting_variables(subject.program)) {
    Case guess = returning(subject, name, with_backward);
    if (size_of(guess) < size_of(subject) && is_valid(guess)) guesses.push_back(std::move(guess));
  }
  // A bisection: the middle, then the middle of what is above it, and so on up to the largest two.
  std::ranges::stable_sort(guesses, {}, size_of);
  std::vector<Case> chosen;
  for (std::size_t left = guesses.size(); left > 0; left = left > 3 ? left / 2 : left - 1) {
    if (left < guesses.size() || left <= 3) chosen.push_back(guesses[guesses.size() - left]);
  }
  return chosen;
}

Edits remove_results(const FailingCase& failing) {
  Edits edits;
  for (const Name& name : failing.subject.program.main.results | std::views::reverse) {
    edits.emplace_back([=](Case& subject) {
      std::vector<Name> results = subject.program.main.results;
      if (const auto found = std::ranges::find(results, name); found != results.end()) results.erase(found);
      if (!results.empty()) set_results(subject, std::move(results));
    });
  }
  return edits;
}

Edits remove_statements(const FailingCase& failing) {
  Edits edits;
  for (const Site& site : sites_of(failing.subject.program)) edits.push_back(edit_at(site, erase_statement));
  for (const Name& name : unread_names(failing.subject)) {
    edits.emplace_back([=](Case& subject) { remove_definition(subject, name); });
  }
  return edits;
}

Edits flatten(const FailingCase& failing) {
  Edits edits;
  for (const Site& site : sites_of(failing.subject.program)) {
    const Statement& original = *site.original;
    for (std::size_t block = 0; block < original.blocks.size(); ++block) {
      edits.push_back(edit_at(site, [=](Case& /*subject*/, Function& function, Statement& statement) {
        splice(function.body, &statement, statement.blocks[block]);
      }));
    }
    if (form_of(original) == Form::invoke) edits.push_back(edit_at(site, inline_helper));
    if (form_of(original) == Form::transform) edits.push_back(edit_at(site, inline_helper));
    if (original.results.empty() && original.blocks.empty()) edits.push_back(edit_at(site, erase_statement));
  }
  edits.emplace_back([](Case& subject) { subject.program.main.kind = FunctionKind::plain; });
  return edits;
}

Edits feed_operators(const FailingCase& failing, const Sampler& sample) {
  const std::optional<Case> exposed = with_intermediates_returned(failing.subject);
  if (!exposed || statements_of(exposed->program).size() < 2) return {};
  const Prediction prediction = predict(*exposed).value();
  const Samples samples = sample ? sample(*exposed) : Samples{};
  const std::vector<Name>& variables = exposed->program.main.results;
  Edits edits;
  for (const Site& site : sites_of(failing.subject.program)) {
    if (site.function != kMainFunction || site.original->results.empty()) continue;
    std::vector<std::vector<Argument>> arguments;
    for (const Name& result : site.original->results) {
      const auto variable = static_cast<std::size_t>(std::ranges::find(variables, result) - variables.begin());
      const bool can_be_fed =
          variable < variables.size() && !std::ranges::contains(failing.subject.program.main.results, result);
      arguments.push_back(can_be_fed ? arguments_like(variable, prediction, samples) : std::vector<Argument>{});
    }
    if (std::ranges::none_of(arguments, std::ranges::empty)) edits.push_back(feed(site, std::move(arguments)));
  }
  return edits;
}

Edits bypass_operators(const FailingCase& failing) {
  const Program& program = failing.subject.program;
  // With no operator left there is no graph, and so no verdict.
  if (statements_of(program).size() < 2) return {};
  Edits edits;
  for (const Site& site : sites_of(program)) {
    if (site.original->results.empty() || binds_slot(program, *site.original)) continue;
    if (form_of(*site.original) == Form::assign) {
      edits.push_back(bypass(site, site.original->operands.front()));
      continue;
    }
    if (form_of(*site.original) == Form::transform) continue;  // See `flatten`.
    for (const Name* read : reads_of(*site.original)) edits.push_back(bypass(site, Ref{*read}));
  }
  return edits;
}

Edits simplify_operators(const FailingCase& failing) {
  Edits edits;
  for (const Site& site : sites_of(failing.subject.program)) {
    if (form_of(*site.original) == Form::direct) edits.append_range(simplify_call(site));
    const Operator* row = operator_of(*site.original);
    if (row == nullptr) continue;
    for (std::size_t index = 0; index < site.original->operands.size(); ++index) {
      if (row->python.contains(fmt::format("={{{}}}", index))) {
        edits.push_back(edit_statement(site, [=](Statement& apply) { apply.operands[index] = None{}; }));
      }
    }
    edits.push_back(edit_statement(site, [](Statement& apply) {
      if (std::exchange(apply.spelling, Spelling::function) == Spelling::out) apply.operands.pop_back();
    }));
  }
  return edits;
}

}  // namespace stalemate
