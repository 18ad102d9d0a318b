// The features and operators that each theme needs.
#pragma once

#include "fuzz/generation/mix.hpp"

namespace stalemate {

// Turns up what `mix.theme` needs, and turns down what would hide its bugs behind others.
void suit_to_theme(Mix& mix, Dice& dice);

}  // namespace stalemate
