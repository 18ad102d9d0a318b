// What tells one case from another, for the search to prefer those that are unlike the rest.
#pragma once

#include <cstdint>
#include <vector>

#include "fuzz/run/case_run.hpp"
#include "oracles/reference/model.hpp"

namespace stalemate {

// A hash, the same in every run.
using Feature = std::uint64_t;

// What a case made the compiler do: the lines that it reached, the counters that it moved, and each change in its
// history by the cache that answered the next call.
std::vector<Feature> features_of(const Case& subject, const CaseResult& case_result);
bool is_line(Feature feature);

// Something that a case is made of, which is known before it runs.
struct Trait {
  Feature id = 0;
  double worth = 1;  // Grows with how much of the compiler only this reaches.
};

// Each once: operators, alone and by dtype, spelling and gradient; compile options and settings; the Python around the
// operators; and each change in the history, alone and by family of operator.
std::vector<Trait> traits_of(const Case& subject, const Prediction& prediction);

// How many calls after the first follow a change, and so may compile again.
int changed_calls(const Case& subject);

}  // namespace stalemate
