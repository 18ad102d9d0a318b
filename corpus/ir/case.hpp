// A case: a program, how it is compiled, and a history of steps. No randomness is left in it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "corpus/ir/argument.hpp"
#include "corpus/ir/cause.hpp"
#include "corpus/ir/program.hpp"
#include "corpus/ir/user_model.hpp"

namespace stalemate {

// Where a slot lives, and so how a program spells a Ref to it.
enum class Place : std::uint8_t {
  global,            // s0
  closure,           // s0, a cell of the function that runs the history
  default_argument,  // s0(), a function that returns its default. Setting it makes another with the same code.
                     // Read-only in a program
  class_attribute,   // Settings.s0
  object_attribute,  // config.s0
  list_item,         // s0[0]
  dict_item,         // s0["key"]
  // The rest belong to the program's one nn.Module: self.s0 in its forward, and net.s0, through a global, elsewhere.
  module_attribute,
  parameter,  // A floating TensorSpec.
  buffer,     // A TensorSpec.
  submodule,  // A Layer.
};

// One piece of Python state that outlives a call.
struct Slot {
  Name name;
  Place place = Place::global;
  Argument initial;
};

struct Program {
  std::vector<Slot> slots;
  std::vector<Function> helpers;  // Each may invoke only those before it.
  Function main;
  std::optional<UserModel> model;  // Takes the place of all else.
  // General Python that runs once in each process. The main function and the history can use what it binds.
  Block setup;
};

// Calls the main function with newly made arguments, inside `contexts`, the outermost first.
struct Call {
  static constexpr std::string_view tag = "call";
  std::vector<Argument> arguments;
  std::vector<SetKnob> contexts;
  std::vector<Variation> variations;  // A user's model gets what its file makes, with these changes in turn.
};

// Runs backward from these results of the latest call, once. For a user's model, from all that allow it, weighted.
struct Backward {
  static constexpr std::string_view tag = "backward";
  std::vector<std::size_t> results;
  bool weighted = false;  // Each element gets its own small integer cotangent, instead of result.sum().backward().
};

struct SetSlot {
  static constexpr std::string_view tag = "set_slot";
  Name slot;
  Argument value;
};

enum class ModuleChange : std::uint8_t {
  train,
  eval,
  cast,      // net.to(dtype)
  freeze,    // net.requires_grad_(False)
  unfreeze,  // net.requires_grad_(True)
  update,    // Adds 1 to every parameter in place, as an optimiser would. In a user's model, halves it.
  hook,      // Registers, on every submodule, a forward hook that doubles its result.
};

struct ChangeModule {
  static constexpr std::string_view tag = "change_module";
  ModuleChange change = ModuleChange::train;
  DType dtype = DType::float32;
};

// Defines a function again as a near twin of its latest definition. A new main function is compiled anew, through the
// same caches. The twin is a patch, so that reducing the program reduces both.
struct Redefine {
  static constexpr std::string_view tag = "redefine";
  Name function;
  std::optional<Statement> replacement;  // Applies an operator, in place of the first that has the same result.
  std::optional<double> gradient_scale;
};

// torch._dynamo.reset()
struct Reset {
  static constexpr std::string_view tag = "reset";
};

// A new process. The disk caches stay; knobs, slots and functions are as at the start.
struct Restart {
  static constexpr std::string_view tag = "restart";
};

// Saves the cache artifacts, resets Dynamo, empties the graph caches on disk and loads the artifacts.
struct ReloadArtifacts {
  static constexpr std::string_view tag = "reload_artifacts";
};

// Runs general Python between two calls, to change what the setup has made.
struct Run {
  static constexpr std::string_view tag = "run";
  Block body;
};

using Step =
    std::variant<Call, Backward, SetKnob, SetSlot, ChangeModule, Redefine, Reset, Restart, ReloadArtifacts, Run>;

// How a program is compiled and delivered: see corpus/tables/delivery.hpp.
enum class Path : std::uint8_t { compile, exported, aoti, precompile, nativert, jit_trace };

std::string_view name_of(Path path);  // As `--path` spells it: "export", "jit-trace".

struct CompileOptions {
  Path path = Path::compile;
  std::string backend = "inductor";  // As PyTorch registers it.
  std::optional<bool> dynamic;
  bool fullgraph = false;
  std::map<std::string, std::string> settings;  // By name: see corpus/tables/settings.hpp.
  bool strict = false;                          // Export captures through Dynamo.
  bool reloaded = false;                        // What was captured is saved and loaded before it is called.
  bool decomposed = false;                      // The exported program is decomposed to Core ATen first.
  std::string mode;                             // That of torch.compile, or empty.
  std::map<std::string, Scalar> inductor;       // The `options` of torch.compile.
};

// One element that the compiled side got wrong.
struct SeenElement {
  Ints index;
  std::string compiled;
  bool operator==(const SeenElement&) const = default;
};

// A divergence as it was when its case was stored. The last three fields are empty where they change from run to run.
struct SeenDivergence {
  std::string kind;
  std::size_t step = 0;
  std::string path;                   // Of the value. Empty for an error, a crash or a hang.
  std::string compiled;               // What the compiled side showed, such as a dtype or an error. Empty for elements.
  std::int64_t differing = 0;         // How many elements were wrong.
  std::vector<SeenElement> elements;  // The worst of them.
  bool operator==(const SeenDivergence&) const = default;
};

// What is expected on the PyTorch versions from `since` to `until`, both included. An empty bound is open.
struct Expectation {
  std::string since;
  std::string until;
  std::string diverges;              // The kind of divergence, such as "dtype". Empty: the two sides agree.
  std::vector<SeenDivergence> seen;  // Each divergence must be one of these. Empty: any of that kind will do.
  std::string device;                // The type of the one on which it was measured, as "cuda". Empty for the CPU.
};

// What makes a stored case a known issue, of which it is an example. Cases with one title are forms of one issue.
struct KnownIssue {
  std::string title;
  std::string upstream;                 // A link, or empty if no upstream report was found.
  bool intended = false;                // PyTorch documents or accepts the difference.
  std::vector<std::string> signatures;  // What its findings have been called. These are for people to read.
  std::vector<Cause> causes;            // One for each way in which the example goes wrong on some version.
};

enum class Origin : std::uint8_t { campaign, written };

struct Case {
  Program program;
  CompileOptions options;
  std::vector<Step> history;
  Origin origin = Origin::campaign;
  std::vector<Expectation> expectations;  // The first that covers a version applies. With none, it should agree.
  std::optional<KnownIssue> issue;
};

}  // namespace stalemate
