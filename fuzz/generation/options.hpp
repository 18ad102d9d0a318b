#pragma once

#include <string>

#include "corpus/case.hpp"
#include "fuzz/generation/dice.hpp"

namespace stalemate {

// Random options with which to compile this program.
CompileOptions draw_options(Dice& dice, const std::string& backend, const Program& program);

}  // namespace stalemate
