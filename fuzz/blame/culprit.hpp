// The decomposition, pass or lowering at fault within Inductor.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "fuzz/run/experiments.hpp"
#include "reports/finding.hpp"

namespace stalemate {

// For a plain bug in Inductor. Sets `culprit` where it finds one, and `workaround` where there was none.
void blame_culprit(ExperimentRunner& runner, const FailingCase& failing, Finding& finding);

// The one graph pass without which the case agrees, if no other would do, and the Python that turns such a pass off.
std::optional<Need> pass_needed(ExperimentRunner& runner, const FailingCase& failing);
std::string turning_off_pass(const Need& need);

// The operator whose lowering the culprit is, or empty, and the case with these operators left to eager's kernels.
std::string lowering_named_by(const std::string& culprit);
Experiment without_lowerings(Case subject, const std::vector<std::string>& operators);

// Whether a workaround turns off a part of Inductor in this way, for which PyTorch has no supported setting.
bool patches_pytorch(const std::string& workaround);

}  // namespace stalemate
