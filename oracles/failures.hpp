// The loud oracles: what it means when the compiled side raises, crashes or hangs where eager ran.
#pragma once

#include <cstddef>
#include <string>

#include "corpus/ir/case.hpp"
#include "harness/observation.hpp"
#include "oracles/verdict.hpp"

namespace stalemate {

// The machine ran out of memory or disk, which says nothing about the compiler.
bool is_exhaustion(const RaisedError& error);

// What tells this error from others, without the shapes, numbers, addresses and names that vary between its cases.
std::string symptom_of(const RaisedError& error);

// "RuntimeError: " and the first line of the message.
std::string describe(const RaisedError& error);

// These leave a divergence's `step` unset.
Verdict judge_error(const RaisedError& error, const Case& subject, std::size_t step);
Verdict judge_early_end(const Ending& ending, const Case& subject, std::size_t step);

}  // namespace stalemate
