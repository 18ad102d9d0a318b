// A divergence's check as Python: what each side must show, and how the two are compared.
#pragma once

#include <span>
#include <string>

#include "corpus/ir/case.hpp"
#include "oracles/verdict.hpp"

namespace stalemate {

// The expression that shows the property at the divergence's path, just after its step. The latest call returned
// `result` and took `arguments`. Not for `raises` and `finishes`, which have no path.
std::string python_probe(const Program& program, const Divergence& divergence, std::span<const std::string> arguments);

// The condition on `eager` and `compiled`, the two sides' probes, that holds while they diverge.
std::string python_condition(const Program& program, const Divergence& divergence);

}  // namespace stalemate
