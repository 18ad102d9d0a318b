// The errors by which the compiler declines a program on purpose.
#pragma once

#include <cstddef>

#include "corpus/ir/case.hpp"
#include "harness/observation.hpp"

namespace stalemate {

// Whether the error at this step is a documented refusal, and the case does the thing that it refuses. A user's model
// that the compiler refuses is not safe to compile, so there it holds only for sizes that break the user's own marks.
// An exception that the user has named as the backend's way to decline is always a refusal.
bool is_refusal(const RaisedError& error, const Case& subject, std::size_t step);

// Whether elements can decide a shape or a branch. In a user's model they always may.
bool is_steered_by_data(const Program& program);

}  // namespace stalemate
