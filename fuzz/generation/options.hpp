#pragma once

#include <string>

#include "corpus/ir/case.hpp"
#include "fuzz/generation/rng.hpp"

namespace stalemate {

// Random options with which to compile this program.
CompileOptions draw_options(Rng& rng, const std::string& backend, const Program& program);

}  // namespace stalemate
