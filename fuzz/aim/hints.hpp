// What the source of a focused function suggests about the cases that reach it. Coverage then confirms or refutes it.
#pragma once

#include <map>
#include <string>

#include "corpus/calls/catalogue.hpp"
#include "corpus/ir/cause.hpp"
#include "corpus/tables/backends.hpp"
#include "fuzz/generation/theme.hpp"
#include "harness/focus.hpp"

namespace stalemate {

// The operators that it is named after, and the knobs and settings that it reads, each with a belief from 0 to 1.
std::map<Need, double> hints_of(const FocusedFunction& function, const Catalogue& catalogue);

// Whether it belongs to guards or caches. Any program reaches those, and only a change between calls shows their bugs.
bool remembers_calls(const FocusedFunction& function);

// For such a function, a factor for each theme that makes a change, and a greater one where it speaks of what changes.
std::map<Theme, double> theme_hints_of(const FocusedFunction& function);

// The lowest stage of the compiler that is likely to run it.
Stage likely_stage(const FocusedFunction& function);

}  // namespace stalemate
