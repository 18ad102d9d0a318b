// Finds the module of a user's model in which a bug lies, where no recording shows that bug.
#pragma once

#include <functional>
#include <string>

#include "fuzz/locate/recording.hpp"

namespace stalemate {

// Whether a module is this other one, or was called from within it.
bool is_within(const Recording& recording, std::string module, const std::string& outer);

// The innermost module that still goes wrong when it alone is compiled, with the model's own weights, inputs and
// history. Empty if none but the model itself does.
std::string smallest_wrong_module(ExperimentRunner& runner, const FailingCase& failing, const Recording& recording,
                                  const std::function<bool()>& may_go_on);

}  // namespace stalemate
