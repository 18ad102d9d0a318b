// The PyTorch under test.
#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "corpus/tables/codegen.hpp"

namespace stalemate {

struct Target {
  std::filesystem::path python;
  std::vector<std::filesystem::path> imports;  // Run after `import torch` and before the first case.
  std::string backend;                         // A backend that must be registered, or empty.
  std::string device = "cpu";                  // Where every tensor of a case lives: see harness/emitter/device.hpp.
  std::vector<std::filesystem::path> models;   // The files that cases may name, and so run.
  std::vector<std::string> unsupported;        // The exceptions by which the backend declines a graph.
  std::optional<Codegen> codegen;              // The one that must work. With Triton, no C++ compiler is needed.
};

// What a target says of itself. Nothing in it identifies the machine or its user.
struct TargetInfo {
  std::string torch_version;  // "2.14.1"
  std::string python_version;
  std::string system;                 // "Linux x86_64"
  std::string cpu;                    // The model's name.
  std::string compiler;               // The first line of the version of Inductor's C++ compiler.
  std::string vector_isa;             // What Inductor generates code for: "avx2", or empty for scalar code.
  bool preloads_sleef = false;        // Inductor vectorises only because the harness loaded the environment's libsleef.
  std::vector<std::string> backends;  // Those registered, after the imports.
  std::string no_coverage;            // Why this interpreter cannot measure line coverage, or empty if it can.
  std::string no_fast_executor;       // Why this PyTorch runs on the stock executor only, or empty.
  std::string device = "cpu";
  std::map<std::string, std::string> missing_paths;  // Why each delivery path that this build lacks cannot be used.
  std::vector<std::string> models;                   // The names of the model files that it was given.
  std::string torch_commit;                          // Empty if the build does not say.
  // A checksum of PyTorch's version, its compiler's source and the files that the imports loaded.
  std::string build;
  std::map<std::string, std::string>
      settings;                                // The entries of PyTorch's config modules that are not at their default.
  std::vector<std::string> ignored_variables;  // Inherited ones that the compiler would have read, and did not get.
  std::vector<std::string> missing_hooks;      // What blame relies on, and the control found missing.
  std::string triton;                          // Its version, or empty if the target can run no Triton kernel.
  std::optional<Codegen> codegen;              // The one that was asked for.

  // On the CPU, Triton's kernels are interpreted.
  [[nodiscard]] bool interprets_triton() const { return !triton.empty() && device == "cpu"; }
  [[nodiscard]] std::string device_type() const { return device.substr(0, device.find(':')); }
};

}  // namespace stalemate
