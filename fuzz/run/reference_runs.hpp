// The scripts that make the evidence which the oracles ask for.
#pragma once

#include <vector>

#include "harness/emitter/emitter.hpp"
#include "oracles/evidence.hpp"
#include "oracles/verdict.hpp"

namespace stalemate {

struct ReferenceRun {
  Script script;
  void (*keep)(Evidence& evidence, Observation&& observation) = nullptr;  // Puts what it showed in its place.
  bool is_compiled = false;
};

// Empty once the judgement is final. `variant` is that of the compiled run under judgement.
std::vector<ReferenceRun> plan_reference_runs(const Case& subject, const CompiledVariant& variant,
                                              const Judgement& judgement, const Device& device);

}  // namespace stalemate
