// How far the compiled model is from eager after each of its modules.
#pragma once

#include <vector>

#include "fuzz/run/experiments.hpp"
#include "reports/summary.hpp"

namespace stalemate {

// At the last step of a model's case, in the order of the calls. Keeping what a module returns changes what is fused,
// so this is a picture and no verdict. Empty if either side does not finish.
std::vector<ModuleError> errors_along_modules(ExperimentRunner& runner, const Case& subject);

}  // namespace stalemate
