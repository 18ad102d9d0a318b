// Whether a case is well-formed, which is what makes it safe to emit. The reference model says whether it is also
// valid.
#pragma once

#include <optional>
#include <string>

#include "corpus/ir/case.hpp"

namespace stalemate {

// The place and cause of the first flaw, or nothing. In a well-formed case every name and word has its proper form,
// every operator, spelling, knob, setting, layer, slot, helper and argument referred to exists, every call has its
// arguments, every statement has the results, operands and blocks of its row, every layout suits its tensor, and no
// limit on size is passed.
std::optional<std::string> find_flaw(const Case& subject);

}  // namespace stalemate
