// A program that is in a user's file, and how a call changes the inputs that the file makes.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "corpus/ir/argument.hpp"

namespace stalemate {

struct UserModel {
  std::string file;            // Without its folder. Only the command line says where it is, and so lets it run.
  std::string name;            // Of a function, a module or a module class in it. It may have dots.
  std::optional<DType> dtype;  // What the model and its floating inputs are cast to.

  // What an eager run showed. It decides what the paths other than compile promise.
  bool is_module = false;
  bool capturable = true;  // It changes no state but its own module's tensors and arguments that are separate.
  bool traceable = true;   // It neither reads elements in Python nor turns autocast on.

  // The file is a script that calls torch.compile itself. The name is compiled0 for the first thing that it compiles.
  bool is_script = false;
  std::string optimizer;  // Unless empty, what is compiled is a training step with this class of torch.optim.
  // These run eagerly on the compiled side too: modules, as in "model.blocks.5.act", or PyTorch's functions.
  std::vector<std::string> left_out;
};

// One value among the nested inputs, as an observation spells it: args[0], kwargs["batch"].mask
using InputPath = std::string;

// get_inputs() runs under this seed.
struct Redraw {
  static constexpr std::string_view tag = "redraw";
  std::int64_t seed = 0;
};

// Each floating tensor whose elements are all equal gets unequal ones, which can show a wrong index.
struct Refill {
  static constexpr std::string_view tag = "refill";
};

// In every tensor, a dimension of `size` is cut or repeated to `to`. With `dim`, only that dimension is.
struct Resize {
  static constexpr std::string_view tag = "resize";
  std::int64_t size = 0;
  std::int64_t to = 0;
  std::optional<std::int64_t> dim;
  bool operator==(const Resize&) const = default;
};

// Every tensor that the layout suits takes it, with its elements as they were. Not `expanded` or `conjugate`.
struct Relayout {
  static constexpr std::string_view tag = "relayout";
  Layout layout = Layout::contiguous;
  bool operator==(const Relayout&) const = default;
};

using Scalar = std::variant<bool, std::int64_t, double>;

struct Replace {
  static constexpr std::string_view tag = "replace";
  InputPath input;
  Scalar value;
};

// `input` is the very same tensor as `other`. With a `shift`, both are views of one tensor instead, in which `input`
// starts this many elements after `other`.
struct Share {
  static constexpr std::string_view tag = "share";
  InputPath input;
  InputPath other;
  std::optional<std::int64_t> shift;
  bool operator==(const Share&) const = default;
};

// Makes `input` a leaf that requires grad, or else every floating tensor.
struct RequireGrad {
  static constexpr std::string_view tag = "require_grad";
  InputPath input;
  bool operator==(const RequireGrad&) const = default;
};

// The inputs are those that a script passed in this one of all its compiled calls.
struct ScriptCall {
  static constexpr std::string_view tag = "script_call";
  std::int64_t number = 0;
  bool operator==(const ScriptCall&) const = default;
};

using Variation = std::variant<Redraw, Refill, Resize, Relayout, Replace, Share, RequireGrad, ScriptCall>;

}  // namespace stalemate
