// The options that every command which runs cases shares, and the target that they describe.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "corpus/ir/case.hpp"
#include "harness/pool/pool.hpp"
#include "harness/pool/provision.hpp"

namespace stalemate {

// The cores that this process may use, which under a scheduler are fewer than the machine's. At most one counts for
// each 2 GB of memory.
int available_cores();

// The bytes that the machine has, or that a scheduler allows.
std::int64_t available_memory();

// One --python, or one --torch.
struct Version {
  std::filesystem::path python;
  std::string torch;
};

struct TargetOptions {
  std::filesystem::path python;  // Empty: provision `torch`.
  std::string torch{kNewestTorch};
  std::vector<Version> versions;  // For a command that takes several. If there are any, they replace the two above.
  std::optional<std::string> backend;
  std::optional<Path> path;
  std::string device = "cpu";
  std::optional<Codegen> codegen;
  std::vector<std::filesystem::path> imports;
  std::vector<std::filesystem::path> models;
  std::vector<std::string> unsupported;
  int jobs = available_cores();
  bool stock = false;
  bool json = false;

  [[nodiscard]] Executor executor() const { return stock ? Executor::stock : Executor::fast; }

  // What takes the place of a case's own options.
  [[nodiscard]] CompileOptions applied_to(CompileOptions options) const;
};

// The options with Triton asked for, if they choose no code generator and the case needs that one.
TargetOptions fitted_to(TargetOptions options, const Case& subject);

// Provisions PyTorch if the options ask for a version.
Target resolve_target(const TargetOptions& options);

// The same for a release of any age, on which the worker may not start.
Target resolve_any_release(const TargetOptions& options);

// The interpreter that --base names, which is provisioned if it is a version. Empty without one.
std::filesystem::path resolve_base(const std::string& base, std::optional<Codegen> codegen);

PoolOptions pool_options(const Target& target, int jobs, bool warm_inductor);

}  // namespace stalemate
