// The Python that compiles or delivers a program, on each path. That Python knows nothing of the IR: the program is any
// function or module, and its inputs are positional or keywords, nested in tuples, lists and dicts.
#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "corpus/ir/case.hpp"

namespace stalemate {

// The argument of `run` that compiles with the case's options. On another path than compile, it needs the definitions
// of `python_delivery` and `python_deliver_function`.
std::string python_compile(const CompileOptions& options);

// The statements that give the compiler its settings.
std::string python_settings(const Case& subject);

// A module of the worker that those statements may need. A reproducer carries its definitions, and then runs `start`.
struct SettingsModule {
  std::string_view module;
  std::string_view name;  // What the statements use of it.
  std::string_view start;
};
std::vector<SettingsModule> modules_needed_by(std::string_view settings);

// What the Python must cope with. The defaults suit any program, and each `false` makes a reproducer shorter.
struct DeliveryNeeds {
  bool function = true;      // The program may be a plain function,
  bool module = true;        // or a module.
  bool buffers = true;       // Running it may change the module's own tensors.
  bool hooks = true;         // Calling the module may do more than its class's forward.
  bool random = true;        // It may draw from PyTorch's generator.
  bool any_inputs = true;    // Some inputs may be keywords, nested or no tensors.
  bool any_results = true;   // The result may be any nesting that PyTorch can flatten.
  bool marks = true;         // Dimensions may be marked dynamic or unbacked.
  bool other_shapes = true;  // Later calls may have other shapes than the first.
};

DeliveryNeeds needs_of_delivery(const Case& subject);

// Defines two functions. An error in the first may be a refusal, and one in the second is a fault:
//
//   capture(model, args, kwargs)   Captures the program on example inputs, which it leaves as they are.
//   load(program)                  Builds, saves and loads what was captured, and returns what to call in its place.
//
// Empty on the path compile.
std::string python_delivery(const CompileOptions& options, const DeliveryNeeds& needs = {});

// The argument of `run` in a worker's script. It captures at the first call.
inline constexpr std::string_view kObservedDelivery = "observe.delivery(capture, load)";

// Defines what stands in for that in a script that needs only torch.
std::string python_deliver_function();

// AOTInductor's code keeps these knobs as they were at capture, so eager must be held to the same.
inline constexpr auto kFrozenKnobs = std::to_array<std::string_view>({"default_dtype", "autocast", "grad_mode"});

// The argument of `run` that gives the reference, and the definition that it needs, if any.
struct Reference {
  std::string_view argument;
  std::string definition;
};

Reference python_reference(bool frozen);
Reference python_reference(const Case& subject);

// The keywords of torch.compile that give it the mode and Inductor's options, each after a comma.
std::string python_inductor_keywords(const CompileOptions& options);

}  // namespace stalemate
