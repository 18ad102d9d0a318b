// The ways to run a case that use only a part of what its own path and backend use. The lowest that shows a bug owns
// it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "fuzz/run/experiments.hpp"

namespace stalemate {

// The case on each of them, the lowest first: torch.compile's backends, then C++ kernels in place of
// Triton's, then export, then its own path unsaved.
std::vector<Case> lower_backends(const Case& subject);

// The case on the lowest of them that shows its symptom, if any does.
std::optional<FailingCase> on_lower_backend(ExperimentRunner& runner, const FailingCase& failing);

// As the table of trials names it: "backend aot_eager", "path export, strict".
std::string name_of_backend(const CompileOptions& options);

}  // namespace stalemate
