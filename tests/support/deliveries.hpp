// What the tests of the delivery paths share.
#pragma once

#include <string>

#include "corpus/ir/case.hpp"
#include "harness/pool/pool.hpp"
#include "oracles/verdict.hpp"

namespace stalemate {

// One word for each verdict: "agree", the reason for an abstention, or the kind of a divergence.
std::string verdicts_of(const Judgement& judgement);

// Delivers a function and a module that take positional, keyword and nested inputs, with the Python that suits any
// program, and calls each twice. Returns what went wrong, or nothing if all results were eager's.
std::string trouble_with_any_inputs(Pool& pool, const CompileOptions& options);

}  // namespace stalemate
