// Ways to replace one operator of a case. A `place` is an index into applies_of, and every result is a valid case.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "corpus/ir/case.hpp"
#include "corpus/operators/operator.hpp"

namespace stalemate {

// What stands for any operator of this family, such as "a view", if a bug can need the family as a whole.
std::optional<std::string> family_phrase(const Operator& row);

enum class StandIn : std::uint8_t {
  neutral,      // Such as `add` or `neg`.
  same_family,  // The plainest members of the operator's own family.
};

// Up to `most` cases, each with another operator in that place.
std::vector<Case> with_stand_ins(Case subject, std::size_t place, StandIn sort, std::size_t most);

// With a form of the same operator that has fewer operands.
std::optional<Case> with_simpler_row(Case subject, std::size_t place);

// Without the statement. Whatever read its result reads one of its operands instead.
std::optional<Case> without_apply(Case subject, std::size_t place);

}  // namespace stalemate
