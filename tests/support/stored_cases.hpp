// Cases for the tests of the codec, the store and the commands that read them.
#pragma once

#include <string>

#include "corpus/ir/case.hpp"

namespace stalemate {

// A well-formed case in which every kind of string occurs.
Case case_with_every_string();

// f(x) = torch.<op>(x), for "abs" or "neg", called once with negative and positive elements.
Case unary_case(const std::string& op, const std::string& backend = "eager");

}  // namespace stalemate
