// A program's functions as Python definitions.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "corpus/ir/case.hpp"
#include "corpus/operators/operator.hpp"
#include "harness/emitter/literals.hpp"

namespace stalemate {

// The global that holds the program's module.
inline constexpr std::string_view kModule = "net";

// The expression that reads a slot. `module` is what the program's module is called there.
std::string python_slot(const Slot& slot, std::string_view module = kModule);

// The expression that reads a slot or a variable of the setup, outside the main function.
std::string python_state(const Program& program, const Name& name);

// A row in one of its spellings, applied to Python expressions.
std::string python_operator(const Operator& row, Spelling spelling, std::span<const std::string> operands,
                            const Device& device = {});

// The name that a function's definition binds: a class for a module or an autograd function.
std::string defined_name(const Function& function);

std::string python_function(const Program& program, const Function& function, const Style& style);

}  // namespace stalemate
