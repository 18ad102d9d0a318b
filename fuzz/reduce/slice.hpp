// Cuts away what cannot matter, without running anything.
#pragma once

#include <optional>
#include <set>
#include <vector>

#include "fuzz/reduce/symptom.hpp"

namespace stalemate {

// The variables, parameters, slots and helpers that nothing reads.
std::set<Name> unread_names(const Case& subject);

// Removes what has no effect and is not read, all but `spared`: dead code can be what a bug needs.
void sweep(Case& subject, const std::set<Name>& spared = {});

// The history up to the diverging step.
Case truncated(const FailingCase& failing);

// Valid cases that hold little but what the failed check depends on, the boldest first. The last is `truncated`.
std::vector<Case> slices_of(const FailingCase& failing);

// The case with only the results that some failed check is about. Empty unless that leaves under half of the program.
std::optional<Case> with_wrong_results_only(const FailingCase& failing);

}  // namespace stalemate
