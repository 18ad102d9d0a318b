// Small random changes to arguments and operators. None is sure to be valid: the caller asks the model.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>

#include "corpus/case.hpp"
#include "fuzz/generation/mix.hpp"

namespace stalemate {

// A value near this one, of the kind that a guard or a cache key might take for the same.
Argument vary(Dice& dice, const Argument& argument);
Apply vary(Dice& dice, Apply apply);

// Each of these changes a call's arguments, and may be applied again and again. It gives false where it has nothing to
// change.
using CallChange = std::function<bool(Dice&, Call&)>;

// Other elements in every tensor, which should need no new compile.
bool change_values(Dice& dice, Call& call);
bool shuffle_values(Dice& dice, Call& call);

// Every dimension of this size changes, since the program probably needs them to match.
void resize(Call& call, std::int64_t before, std::int64_t after);

// Whether the argument is a Python number or container.
bool is_python_value(const Argument& argument);

// Each picks its subject from `call`, and keeps to it.
CallChange change_of_python_value(Dice& dice, const Call& call);
CallChange change_of_size(Dice& dice, const Call& call);
CallChange change_of_this_size(Dice& dice, const Call& call, std::optional<std::int64_t> size);
CallChange change_of_dtype(Dice& dice, const Call& call);
CallChange change_of_layout(Dice& dice, const Call& call);
CallChange change_of_requires_grad(Dice& dice, const Call& call);
CallChange change_of_aliasing(Dice& dice, const Call& call);
CallChange change_of_identity(Dice& dice, const Call& call, const Program& program);

bool add_mark(Dice& dice, Call& call);

}  // namespace stalemate
