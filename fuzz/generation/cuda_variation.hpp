// What a case gains on a CUDA device: the knobs of its libraries, and CUDA graphs.
#pragma once

#include "corpus/ir/case.hpp"
#include "fuzz/generation/rng.hpp"

namespace stalemate {

// The case must be valid, and stays so.
void vary_for_cuda(Case& subject, Rng& rng);

}  // namespace stalemate
