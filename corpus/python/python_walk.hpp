// Traversals of the general Python in a case.
#pragma once

#include <map>
#include <set>
#include <vector>

#include "corpus/ir/case.hpp"
#include "corpus/python/row.hpp"

namespace stalemate {

// Where general Python can stand: the setup, the main function's body, and each Run step, in that order.
std::vector<Block*> python_blocks(Case& subject);
std::vector<const Block*> python_blocks(const Case& subject);

// The statements of those blocks that are general Python, nested ones included.
std::vector<Statement*> python_statements(Case& subject);
std::vector<const Statement*> python_statements(const Case& subject);

bool has_python(const Program& program);
bool has_python(const Case& subject);

// The results that later statements can read. For any other form of statement, that is all of them.
std::vector<Name> lasting_results(const Statement& statement);

// The variables that the setup leaves for the main function and the history.
std::vector<Name> setup_variables(const Program& program);

// Those of them that each call is followed by a look at.
std::vector<Name> compared_setup_variables(const Case& subject);

// Whether an argument passes one of them.
bool is_of_setup(const Program& program, const Argument& argument);

// Whether a variable of the setup is a global of the script, and not a cell of the function that runs the history.
inline bool is_global_name(const Name& name) { return name.starts_with('g'); }

// Each name that a statement reads or assigns, in its blocks too.
std::set<Name> mentions_of(const Statement& statement);

// The sort of each variable that general Python binds, and of each parameter that the first call gives one.
std::map<Name, Sort> sorts_of(const Case& subject);

}  // namespace stalemate
