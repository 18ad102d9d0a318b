// Small random changes to arguments and operators. None is sure to be valid: the caller asks the model.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>

#include "corpus/ir/case.hpp"
#include "fuzz/generation/swarm_config.hpp"

namespace stalemate {

// A value near this one, of the kind that a guard or a cache key might take for the same.
Argument vary(Rng& rng, const Argument& argument);
Statement vary(Rng& rng, Statement apply);

// Each of these changes a call's arguments, and may be applied again and again. It gives false where it has nothing to
// change.
using CallChange = std::function<bool(Rng&, Call&)>;

// Other elements in every tensor, which should need no new compile.
bool change_values(Rng& rng, Call& call);
bool shuffle_values(Rng& rng, Call& call);

// Every dimension of this size changes, since the program probably needs them to match.
void resize(Call& call, std::int64_t before, std::int64_t after);

// Whether the argument is a Python number or container.
bool is_python_value(const Argument& argument);

// Each picks its subject from `call`, and keeps to it.
CallChange change_of_python_value(Rng& rng, const Call& call);
CallChange change_of_size(Rng& rng, const Call& call);
CallChange change_of_this_size(Rng& rng, const Call& call, std::optional<std::int64_t> size);
CallChange change_of_dtype(Rng& rng, const Call& call);
CallChange change_of_layout(Rng& rng, const Call& call);
CallChange change_of_requires_grad(Rng& rng, const Call& call);
CallChange change_of_aliasing(Rng& rng, const Call& call);
CallChange change_of_identity(Rng& rng, const Call& call, const Program& program);

bool add_mark(Rng& rng, Call& call);

}  // namespace stalemate
