// Cases as RapidCheck generators, for property tests. fuzz/generation/generator.hpp gives the same cases by seed.
#pragma once

#include <rapidcheck/Gen.h>

#include "fuzz/generation/generator.hpp"

namespace stalemate {

rc::Gen<Case> arbitrary_case(const GeneratorOptions& options = {});
rc::Gen<Case> arbitrary_mutant(const Case& parent, const Usage* usage = nullptr);

}  // namespace stalemate
