// Checks on the general Python of a case: its scopes, its sorts, and where each row may stand.
#pragma once

#include "corpus/ir/case.hpp"
#include "corpus/validation/checks.hpp"

namespace stalemate::validation {

// The rest of the case must have passed its checks. `at` is the case itself.
void check_python(const Case& subject, const Trail& at);

}  // namespace stalemate::validation
