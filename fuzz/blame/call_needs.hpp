// The needs that only direct calls and transforms have.
#pragma once

#include <vector>

#include "fuzz/blame/needs.hpp"

namespace stalemate {

void add_call_needs(Case subject, PossibleNeeds& needs);

// The operator of each direct call.
std::vector<Need> needs_of_calls(const Program& program);

}  // namespace stalemate
