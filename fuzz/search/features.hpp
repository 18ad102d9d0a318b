// What tells one case from another, for the search to prefer those that are unlike the rest.
#pragma once

#include <cstdint>
#include <vector>

#include "fuzz/examiner.hpp"
#include "oracles/reference/model.hpp"

namespace stalemate {

// A hash, the same in every run.
using Feature = std::uint64_t;

// What a case made the compiler do: the lines that it reached, the counters that it moved, and each change in its
// history by the cache that answered the next call.
std::vector<Feature> features_of(const Case& subject, const Examination& examination);
bool is_line(Feature feature);

// What a case is made of, which is known before it runs: operators by dtype, spelling and gradient, and each change in
// its history by family of operator.
std::vector<Feature> traits_of(const Case& subject, const Prediction& prediction);

}  // namespace stalemate
