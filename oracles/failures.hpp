// The loud oracles: what it means when the compiled side raises, crashes or hangs where eager ran.
#pragma once

#include <string>

#include "corpus/ir/case.hpp"
#include "harness/observation.hpp"
#include "oracles/verdict.hpp"

namespace stalemate {

// The compiler declined on purpose, in a way that it documents.
bool is_refusal(const RaisedError& error, const CompileOptions& options);

// The machine ran out of memory or disk, which says nothing about the compiler.
bool is_exhaustion(const RaisedError& error);

// What tells this error from others, without the shapes, numbers, addresses and names that vary between its cases.
std::string symptom_of(const RaisedError& error);

// "RuntimeError: " and the first line of the message.
std::string describe(const RaisedError& error);

// These leave a divergence's `step` unset.
Verdict judge_error(const RaisedError& error, const CompileOptions& options);
Verdict judge_early_end(const Ending& ending, const CompileOptions& options);

}  // namespace stalemate
