// Chooses knobs, aiming at those that a program depends on.
#pragma once

#include <functional>
#include <set>
#include <string_view>

#include "corpus/case.hpp"
#include "corpus/knobs.hpp"
#include "fuzz/generation/dice.hpp"

namespace stalemate {

std::set<Family> families_in(const Program& program);

// One of the knobs that `allowed` accepts, of which there must be some.
const Knob& draw_knob(Dice& dice, const std::set<Family>& families, const std::function<bool(const Knob&)>& allowed);

// The knob at any value but `current`. Without one, it is at its starting value.
SetKnob draw_setting(Dice& dice, const Knob& knob, std::string_view current = {});

}  // namespace stalemate
