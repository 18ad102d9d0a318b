// The features and operators that each theme needs.
#pragma once

#include "fuzz/generation/swarm_config.hpp"

namespace stalemate {

// Turns up what `swarm.theme` needs, and turns down what would hide its bugs behind others.
void suit_to_theme(SwarmConfig& swarm, Rng& rng);

}  // namespace stalemate
