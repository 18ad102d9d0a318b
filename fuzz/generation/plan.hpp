// What a case is for, which decides what it will cost. Candidates for one place in a campaign share a plan, so that
// choosing among them does not favour the costly sort.
#pragma once

#include "fuzz/generation/generator.hpp"

namespace stalemate {

// The options with the program's length and theme settled. Unchanged if they have a length.
GeneratorOptions draw_plan(Rng& rng, GeneratorOptions options);

}  // namespace stalemate
