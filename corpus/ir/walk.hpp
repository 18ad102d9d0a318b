// Traversals of the IR, and the questions that they answer.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "corpus/ir/case.hpp"
#include "corpus/ir/form.hpp"

namespace stalemate {

struct LayerType;

// The steps of one type, in order. They are const if the case is.
template <class StepType, class AnyCase>
auto steps_of(AnyCase& subject) {
  std::vector<decltype(std::get_if<StepType>(subject.history.data()))> steps;
  for (auto& step : subject.history) {
    if (auto* match = std::get_if<StepType>(&step)) steps.push_back(match);
  }
  return steps;
}

// The helpers, then the main function.
std::vector<Function*> functions_of(Program& program);
std::vector<const Function*> functions_of(const Program& program);

// Every statement, nested ones included, in source order.
std::vector<Statement*> statements_of(Block& block);
std::vector<const Statement*> statements_of(const Block& block);
std::vector<Statement*> statements_of(Program& program);
std::vector<const Statement*> statements_of(const Program& program);

// Each name that the statement itself reads, its nested blocks aside: variables, slots and an invoked helper.
std::vector<Name*> reads_of(Statement& statement);
std::vector<const Name*> reads_of(const Statement& statement);

// Whether one of its results is a slot.
bool binds_slot(const Program& program, const Statement& statement);

// Whether any statement has this form.
bool has_form(const Program& program, Form form);

// Whether it has a direct call or a transform, of which only eager can say what they do.
bool has_direct_calls(const Program& program);

const Slot* find_slot(const Program& program, const Name& name);
Function* find_function(Program& program, const Name& name);
const Function* find_function(const Program& program, const Name& name);

bool belongs_to_module(Place place);
bool has_module(const Program& program);

// Whether a twin's replacement can take the place of this statement.
bool replaces(const Statement& replacement, const Statement& statement);

// Makes the twin. False, with nothing changed, if the function or the replaced statement does not exist.
bool redefine(Program& program, const Redefine& step);

// The distinct operators that a case names, twins included, and the distinct knobs that it sets anywhere.
std::set<std::string> operators_in(const Case& subject);
std::set<std::string> knobs_in(const Case& subject);

// The rows that the program and its twins apply, and the types of the layers that the slots ever hold.
std::vector<const Operator*> rows_of(const Case& subject);
std::vector<const LayerType*> layers_of(const Case& subject);

// What a case draws from, and so what a script must seed.
struct Generators {
  bool torch = false;
  bool python = false;
};

Generators generators_of(const Case& subject);

// A call or a backward pass: a step that has something to compare.
bool is_observed(const Step& step);

// Whether it applies an operator that writes to one of its operands.
bool is_write(const Statement& statement);

}  // namespace stalemate
