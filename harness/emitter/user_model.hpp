// The statements of a history whose program is a user's model. They use the definitions of scaffold.py and opening.py
// in harness/worker, and a function `load_file()` that runs the user's file afresh and returns it as a module.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "corpus/ir/case.hpp"
#include "harness/emitter/literals.hpp"

namespace stalemate {

// A list of strings.
std::string python_texts(std::span<const std::string> texts);

// Binds `file`, `model` and `inputs`.
std::string python_model_start(const UserModel& model, const Style& style);

// Binds `args` and `kwargs`.
std::string python_model_inputs(const Call& call);

std::string python_model_change(ModuleChange change);

inline constexpr std::string_view kModelBackward = "backward(result, model)";

// A path of an observation as an expression, just after its step. It may call functions of the scaffold.
std::string python_model_path(std::string_view path);

// The first lines of a worker's script, which bring `load_file` and the scaffold into scope.
std::string python_hosting(const UserModel& model);

// The part of the scaffold that `code` needs, for a script that stands alone.
std::string python_scaffold_for(std::string_view code);

// All that follows the imports of one of the worker's files.
std::string python_definitions_in(std::string_view worker_file);

}  // namespace stalemate
