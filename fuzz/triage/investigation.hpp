// Takes one suspect to its end: confirm, reduce, blame, sign, and write and run the reproducer.
#pragma once

#include <functional>
#include <memory>
#include <variant>

#include "fuzz/triage/casebook.hpp"
#include "fuzz/triage/laboratory.hpp"
#include "fuzz/triage/triage.hpp"

namespace stalemate {

struct Unconfirmed {};
struct Repeated {
  std::shared_ptr<const PastFinding> cause;
};
using Conclusion = std::variant<Unconfirmed, Repeated, FindingReport>;

// The least wall time in which a small case can be confirmed, blamed and reproduced on a busy machine.
double seconds_to_conclude(const Case& subject);

// A finding has been added to the casebook, and is not yet saved. `seconds_left` may change at any time. Throws
// Abandoned.
Conclusion conclude(const Suspect& suspect, Laboratory& laboratory, Casebook& casebook, const TriageOptions& options,
                    const std::function<double()>& seconds_left);

}  // namespace stalemate
