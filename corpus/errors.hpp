// Our own failures, one type for each exit code. What the target does wrong inside a case is a value, never one of
// these.
#pragma once

#include <stdexcept>

namespace stalemate {

// Bad usage or a bad file: exit 2. The message names the file, the place and the cause.
struct InputError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// The target cannot be used at all: exit 3. The message says what to do about it.
struct TargetError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

}  // namespace stalemate
