#pragma once

#include <concepts>

namespace stalemate {

// A visitor for std::visit, made of one lambda for each alternative.
template <class... Lambdas>
struct Overloaded : Lambdas... {
  using Lambdas::operator()...;
};

// For one lambda that takes several alternatives. Unlike a plain `auto`, it does not take one that is added later.
template <class T, class... Alternatives>
concept OneOf = (std::same_as<T, Alternatives> || ...);

}  // namespace stalemate
