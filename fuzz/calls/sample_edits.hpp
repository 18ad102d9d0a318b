// Makes new direct calls and changes those of a sample. Nothing here knows what is valid: screening finds that out.
#pragma once

#include <optional>

#include "corpus/calls/catalogue.hpp"
#include "fuzz/generation/rng.hpp"

namespace stalemate {

// Changes one thing: a dtype, a shape, a layout, the data, an argument, or which results are returned.
void edit_sample(CallSample& sample, const Catalogue& catalogue, Rng& rng);

// Gives its data one of these dtypes, unless it has one.
void cast_into(CallSample& sample, DTypeSet dtypes, Rng& rng);

// Makes each floating argument require grad.
void require_gradients_of(CallSample& sample);

// A new parameter of the sample's function.
Ref add_argument(CallSample& sample, Argument argument);

TensorSpec draw_tensor(Rng& rng, DType dtype, Ints shape);

// A value for a parameter that takes no tensor. Empty if the catalogue has none.
std::optional<Operand> draw_choice(const Parameter& parameter, const Catalogue& catalogue, Rng& rng);

// A call of an ATen operator with arguments that are guessed from its schema.
CallSample guess_sample(const Callable& function, const Catalogue& catalogue, Rng& rng);

}  // namespace stalemate
