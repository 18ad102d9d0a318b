// What a bug can need of general Python: a row, a value's being made outside the function, and a protocol.
//
// A guard that misses a replaced special method mostly misses the others too. So a stale bug needs a protocol and a way
// of changing it, and lists the other protocols with which it was seen. One that was not seen stays a new bug.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "corpus/ir/case.hpp"
#include "fuzz/blame/needs.hpp"
#include "oracles/verdict.hpp"

namespace stalemate {

void add_python_needs(const Case& subject, PossibleNeeds& needs);

// Those that the statements of a minimal case stand for. A need to be made outside is not among them.
std::vector<Need> needs_of_rows(const Case& subject, bool stale);

// That the statement of the setup which binds a value cannot be moved into the function, if the need is of that kind:
// the need of that statement's row.
std::optional<Need> row_made_outside(const Need& need);

// If the need is a protocol, each other protocol's need, with the case rewritten to use that one.
std::vector<std::pair<Need, Case>> with_other_protocols(const Case& subject, const Need& need);

// If either side shows the name of an error that a guarded statement caught: "RuntimeError for ValueError", with the
// compiled side first. It tells a bug that raises from one that computes another value with the same rows.
std::string caught_errors_in(const Divergence& divergence);

// If the need is a row, each other row that shares the part of its name before the dot, with the case that has it
// instead.
std::vector<std::pair<Need, Case>> with_related_rows(const Case& subject, const Need& need);

// Whether the need is a row of a protocol that these needs allow, or that protocol itself.
bool is_of_protocol_among(const Need& need, std::span<const Need> needs);

}  // namespace stalemate
