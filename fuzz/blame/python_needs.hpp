// What a bug can need of general Python: a row, a value's being made outside the function, and a protocol.
//
// A guard that misses a replaced special method mostly misses the others too. So a stale bug needs a protocol and a way
// of changing it, and lists the other protocols with which it was seen. One that was not seen stays a new bug.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "corpus/ir/case.hpp"
#include "corpus/python/row.hpp"
#include "fuzz/blame/needs.hpp"
#include "oracles/verdict.hpp"

namespace stalemate {

Need python_need(std::string_view name);

// Null unless the need is a row.
const PythonRow* row_of(const Need& need);

// Empty unless the row is of a special method or a builtin. Plain methods and properties have too many forms to swap.
std::optional<Need> protocol_need(const PythonRow& row);

void add_python_needs(const Case& subject, PossibleNeeds& needs);

// Those that the statements of a minimal case stand for. A need to be made outside is not among them.
std::vector<Need> needs_of_rows(const Case& subject, bool stale);

// That the statement of the setup which binds a value cannot be moved into the function, if the need is of that kind:
// the need of that statement's row.
std::optional<Need> row_made_outside(const Need& need);

// If either side shows the name of an error that a guarded statement caught: "a value for KeyError", with the compiled
// side first. It tells a bug that raises from one that computes another value with the same rows. Where both raise,
// eager's error only follows from the operands, so that is "RuntimeError for another error".
std::string caught_errors_in(const Divergence& divergence);

// Whether the need is a row that only makes an operand for others, in the plainest way that they take.
bool is_plainest_operand(const Need& need, const Case& subject);

// Whether the need is a row of a protocol that these needs allow, or that protocol itself.
bool is_of_protocol_among(const Need& need, std::span<const Need> needs);

}  // namespace stalemate
