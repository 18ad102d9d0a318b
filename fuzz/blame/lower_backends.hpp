// The ways to run a case that use only a part of what its own path and backend use. The lowest that shows a bug owns
// it.
#pragma once

#include <string>
#include <vector>

#include "corpus/ir/case.hpp"

namespace stalemate {

// The case on each of them, the lowest first: torch.compile's backends, then export, then its own path unsaved.
std::vector<Case> rungs_below(const Case& subject);

// As the table of trials names it: "backend aot_eager", "path export, strict".
std::string name_of_rung(const CompileOptions& options);

}  // namespace stalemate
