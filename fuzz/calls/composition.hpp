// Builds larger programs from samples.
#pragma once

#include <span>

#include "corpus/calls/catalogue.hpp"
#include "corpus/calls/transforms.hpp"

namespace stalemate {

// Appends the helpers, slots, parameters, statements and results of `part`, each under a name that is still free.
void append_program(Program& whole, Program part);

// One sample that runs them all, each on its own arguments.
CallSample side_by_side(std::span<const CallSample> samples);

// Whether its program can be the helper of a transform: it takes one or two tensors, the first with floating elements.
bool suits_transform(const CallSample& sample);

// The sample's program becomes a helper, which gives its first result to the transform.
CallSample transformed(CallSample sample, const Transform& transform);

}  // namespace stalemate
