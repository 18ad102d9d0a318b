// How RapidCheck shrinks a case on which a property fails: by the reducer's edits, which know its structure.
#pragma once

#include <ostream>

#include <rapidcheck.h>

#include "corpus/ir/case.hpp"

namespace stalemate {

// The case must be valid. So is each shrink, and it is smaller than what it was made from.
rc::Shrinkable<Case> shrinkable(Case subject);

// NOLINTNEXTLINE(readability-identifier-naming): RapidCheck finds it by this name, to print a counterexample.
void showValue(const Case& subject, std::ostream& out);

}  // namespace stalemate
