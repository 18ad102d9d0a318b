// Chooses knobs, aiming at those that a program depends on.
#pragma once

#include <functional>
#include <optional>
#include <set>
#include <string_view>

#include "corpus/ir/case.hpp"
#include "corpus/tables/knobs.hpp"
#include "fuzz/generation/rng.hpp"
#include "oracles/reference/interpreter.hpp"

namespace stalemate {

std::set<Family> families_in(const Program& program);

// Whether the call's results would have other types with this knob changed. Nothing if the model does not know the
// knob.
std::optional<bool> depends_on(const Knob& knob, const Interpreter& state, const Call& call);

// How much likelier than usual a knob should be, from the operators that it can affect.
double aim_at(const Knob& knob, const std::set<Family>& families);

// The same, but sure where the model can tell.
double aim_at(const Knob& knob, const std::set<Family>& families, const Interpreter& state, const Call& call);

// In proportion to each knob's own weight times `aim`, which must be positive for some.
const Knob& draw_knob(Rng& rng, const std::function<double(const Knob&)>& aim);

// The knob at any value but `current`. Without one, it is at its starting value.
SetKnob draw_setting(Rng& rng, const Knob& knob, std::string_view current = {});

}  // namespace stalemate
