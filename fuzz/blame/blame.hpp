// Which layer of the compiler is at fault, found by experiments that each take one thing away.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "fuzz/run/experiments.hpp"
#include "reports/finding.hpp"

namespace stalemate {

inline constexpr std::string_view kGuardLayer = "dynamo-guard";

// Whether, in this run of the case, the diverging call compiled nothing and ran what an earlier call had compiled.
bool guards_passed(const FailingCase& failing, const RunResult& result);

// The part of the compiler, a cache or vector code, whose removal cured a finding that has been blamed.
std::optional<Need> compiler_need_of(const Finding& finding);

// The Python that takes such a need away, and the experiment that does so to a case. Empty for any other need.
std::string workaround_for(const Need& need);
std::optional<Experiment> without_compiler_part(const Need& need, const Case& subject);

// Sets `stale`, `layer`, `needs_vector_code`, `trials`, `evidence` and `workaround`. The case's backend is the
// lowest that shows it, and `result` is of a run in which it did.
void blame_layer(ExperimentRunner& runner, const FailingCase& failing, const RunResult& result, Finding& finding);

}  // namespace stalemate
