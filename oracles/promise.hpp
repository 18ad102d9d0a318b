// What each delivery path promises. torch.compile promises to act as eager does after any history. The others capture
// the program at its first call, and promise less.
#pragma once

#include <optional>
#include <vector>

#include "corpus/ir/case.hpp"
#include "harness/observation.hpp"
#include "oracles/verdict.hpp"

namespace stalemate {

// For each step of the history, whether the case's path promises eager's behaviour there. Once a call has left the
// promise, nothing is promised until a restart.
std::vector<bool> promised_steps(const Case& subject);

// Takes out of both sides' observations what the path leaves open.
void keep_promised_part(Observation& eager, Observation& compiled, Path path);

// Whether the path may keep a copy of the module's state, which no observation shows.
bool hides_state(const Case& subject);

// Why the step's error is no fault of the path, if it is none: it declined to capture, or a guard failed.
std::optional<Reason> excuse_for(const StepObservation& compiled, Path path);

}  // namespace stalemate
