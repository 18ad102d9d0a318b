// A divergence's check as Python: what each side must show, and how the two are compared.
#pragma once

#include <optional>
#include <span>
#include <string>

#include "corpus/ir/case.hpp"
#include "harness/emitter/device.hpp"
#include "oracles/verdict.hpp"

namespace stalemate {

// The expression that shows the property at the divergence's path, just after its step. The latest call returned
// `result` and took `arguments`. Not for `raises` and `finishes`, which have no path.
std::string python_probe(const Program& program, const Divergence& divergence, std::span<const std::string> arguments,
                         const Device& device);

// The condition on `eager` and `compiled`, the two sides' probes, that holds while they diverge.
std::string python_condition(const Program& program, const Divergence& divergence);

// Half the gap between two Python floats that differ by more than rounding, or nothing for any other values.
std::optional<double> float_tolerance(const Divergence& divergence);

// The expression for the path of a result or of state.
std::string python_at(const Program& program, std::string_view path);

// Whether the divergence is that the compiled side raises nothing, or something else, where eager raises.
bool eager_raises(const Divergence& divergence);

}  // namespace stalemate
