// The decomposition, pass or lowering at fault within Inductor.
#pragma once

#include "fuzz/run/experiments.hpp"
#include "reports/finding.hpp"

namespace stalemate {

// For a plain bug in Inductor. Sets `culprit` where it finds one, and `workaround` where there was none.
void blame_culprit(ExperimentRunner& runner, const FailingCase& failing, Finding& finding);

}  // namespace stalemate
