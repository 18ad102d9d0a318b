// Direct calls and transforms as Python.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "corpus/calls/catalogue.hpp"
#include "harness/emitter/device.hpp"
#include "harness/emitter/script.hpp"

namespace stalemate {

// The expression of a direct call or a transform, whose operands are these expressions.
std::string python_direct_call(const Statement& call, std::vector<std::string> operands, const Device& device = {});

// What those expressions need before the program.
std::string python_call_definitions(const Program& program);

// A statement that raises unless the target has each function as an operator, and each of the settings. May be empty.
std::string python_requirements(const Case& subject);

// Records the Screening of each sample as a step. None may have a slot.
Script emit_screening(std::span<const CallSample> samples);

}  // namespace stalemate
