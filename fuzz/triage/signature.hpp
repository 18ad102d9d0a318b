// A finding's signature, and the cause that it stands for.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "fuzz/triage/ingredients.hpp"
#include "reports/finding.hpp"

namespace stalemate {

// A wrong value from pointwise operators alone. Their code for integers and for floats is separate, and so are its
// bugs.
bool is_of_arithmetic(const Finding& finding);

// Whether the signature will name operators. A stale bug goes by what changed, and a plain exception by its symptom.
bool is_signed_by_operators(const Finding& finding, const Case& reduced);

// Whether the signature of a finding that has one names what changed between its calls.
bool is_signed_by_changes(const Finding& finding);

// Sets `signature`, `knobs` and `ops` of a finding that has been blamed. `operators`: see needed_operators.
void sign(Finding& finding, const Case& reduced, const Ingredients& operators);

// A finding with the kind, staleness, layer and symptom that the signature gives. Empty if the text is no signature.
std::optional<Finding> read_signature(std::string_view signature);

// What the signature says that the bug needs: changes if it is stale, and ingredients otherwise.
Ingredients needs_of(const Finding& finding);

// Whether two findings very probably have one cause, although their signatures may differ.
bool have_one_cause(const Finding& left, const Finding& right);

// The known issue that this finding is, among those expected to diverge on its version of PyTorch.
std::optional<KnownIssue> find_known_issue(const Finding& finding, const Case& reduced,
                                           std::span<const Case> witnesses);

}  // namespace stalemate
