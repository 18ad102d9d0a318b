// Puts a case's observations before every oracle.
#pragma once

#include "corpus/ir/case.hpp"
#include "harness/observation.hpp"
#include "oracles/evidence.hpp"
#include "oracles/verdict.hpp"

namespace stalemate {

// Pure. Part of the evidence can excuse a difference in elements, but only all of it can make one a divergence.
Judgement judge(const Case& subject, const Observation& eager, const Observation& compiled,
                const Evidence& evidence = {});

// Whether some step wants more runs, after which the caller should judge again.
bool needs_evidence(const Judgement& judgement);

}  // namespace stalemate
