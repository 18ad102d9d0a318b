// A finding's cause: how it is put together, printed and compared.
#pragma once

#include <optional>
#include <string>

#include "corpus/ir/cause.hpp"
#include "fuzz/run/experiments.hpp"
#include "reports/finding.hpp"

namespace stalemate {

Kind kind_of(const Cause& cause);

// What Cause::symptom holds for this divergence.
std::string symptom_of(const Divergence& divergence);

// Of a finding and its case. A finding without needs gives a cause without any.
Cause cause_of(const Finding& finding, const Case& reduced);

// The cause without the needs that belong to only one form of its bug.
Cause identity_of(Cause cause);

// Whether the cause is an error that names the function which raised it.
bool is_located_error(const Cause& cause);

// The tensor operators that such an error needs, unless it names its operator too. Many operators share a function,
// such as the check of a dimension, so a known issue stands only for its own.
std::vector<Need> operators_of_error(const Cause& cause);

// Whether the cause could give a divergence of this kind and symptom. It never gives one more severe than itself.
bool could_show_as(const Cause& cause, const Divergence& divergence);

// Reads like a title: "stale dtype in fx-graph-cache after default_dtype". It is for people, and is never parsed.
std::string signature_of(const Cause& cause, bool is_known_issue);

// "model.py:Model"
std::string label_of(const UserModel& model);

// Sets the finding's `signature`, `knobs`, `ops` and `model`.
void sign(Finding& finding, const Case& reduced);

// Blames the layer and looks for the needs of a case on its lowest backend. `result` is of a run that showed the bug.
void find_cause(ExperimentRunner& runner, const FailingCase& failing, const RunResult& result, Finding& finding);

// The cause of a stored case, as it is. Empty if the case does not diverge on this target.
std::optional<Cause> derive_cause(ExperimentRunner& runner, const Case& example);

// Whether experiments have given two findings the same cause, or have shown both to be one known issue.
bool have_one_cause(const Finding& left, const Finding& right);

}  // namespace stalemate
