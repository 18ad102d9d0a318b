// Edits of a case's general Python. A `place` is an index into python_statements. An edit moves no earlier place, and
// its result may be invalid.
#pragma once

#include <cstddef>
#include <optional>
#include <set>
#include <vector>

#include "corpus/ir/case.hpp"
#include "corpus/python/sort.hpp"

namespace stalemate {

// Whatever depends on the statement goes with it: other statements, parameters, results and steps.
void remove_python_statement(Case& subject, std::size_t place);

// Puts the plainest way to make this sort in the statement's place. Nothing changes if there is none from literals.
void make_basic(Case& subject, std::size_t place, Sort sort);

// The case with a plainer way to make the statement's value, or one that its readers take as well. Empty if there is
// none.
std::optional<Case> with_plainer_maker(const Case& subject, std::size_t place);

// Takes the statement's row out, and keeps as much else as it can.
void take_out_row(Case& subject, std::size_t place);

// Puts a statement that only binds this result to the literal in the statement's place.
void make_literal(Case& subject, std::size_t place, const Name& result, const Operand& literal);

// Moves a statement of the setup to the start of the main function. `index` counts only the setup's outermost ones.
void move_inside(Case& subject, std::size_t index);

// Cases with only what these results and variables are made from, and then with all that may change them too.
std::vector<Case> python_slices(const Case& subject, const std::set<Name>& checked);

// The same step, fit to be added to the case.
Run with_fresh_names(const Case& subject, Run step);

}  // namespace stalemate
