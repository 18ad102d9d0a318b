#include "fuzz/cli/target_options.hpp"

#include <algorithm>
#include <cstdint>
#include <fstream>

#include <fmt/format.h>
#include <sched.h>
#include <unistd.h>

#include "corpus/errors.hpp"
#include "corpus/storage/expectations.hpp"
#include "corpus/tables/backends.hpp"
#include "corpus/tables/delivery.hpp"
#include "fuzz/cli/spelling.hpp"
#include "harness/emitter/emitter.hpp"
#include "harness/pool/availability.hpp"

namespace stalemate {
namespace {

constexpr std::int64_t kBytesForJob = std::int64_t{2} << 30U;

// The first number in a cgroup's file over the second, if it sets a limit. There may be no second.
std::optional<std::int64_t> cgroup_limit(const char* file) {
  std::ifstream stream(file);
  std::int64_t limit = 0;
  if (!(stream >> limit)) return std::nullopt;
  std::int64_t period = 0;
  return stream >> period && period > 0 ? (limit + (period / 2)) / period : limit;
}

// The interpreter inside an environment's folder or its bin/, or else the path as it is.
std::filesystem::path interpreter_at(const std::filesystem::path& path) {
  for (const char* name : {"bin/python", "bin/python3", "python", "python3"}) {
    if (std::error_code ignored; std::filesystem::is_regular_file(path / name, ignored)) return path / name;
  }
  return path;
}

}  // namespace

std::int64_t available_memory() {
  const std::int64_t bytes = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  return std::min(bytes, cgroup_limit("/sys/fs/cgroup/memory.max").value_or(bytes));
}

int available_cores() {
  cpu_set_t allowed;
  const std::int64_t cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
  const std::int64_t jobs = std::min({cores, (available_memory() + (kBytesForJob / 2)) / kBytesForJob,
                                      cgroup_limit("/sys/fs/cgroup/cpu.max").value_or(cores)});
  return static_cast<int>(std::max<std::int64_t>(jobs, 1));
}

CompileOptions TargetOptions::applied_to(CompileOptions options) const {
  return with_codegen(overridden(std::move(options), path, backend), codegen);
}

TargetOptions fitted_to(TargetOptions options, const Case& subject) {
  if (!options.codegen && asks_for_triton(options.applied_to(subject.options))) options.codegen = Codegen::triton;
  return options;
}

Target resolve_target(const TargetOptions& options) {
  const std::string torch = plain_version(options.torch);
  if (options.python.empty() && is_release(torch) && std::is_lt(compare_versions(torch, kOldestTorch))) {
    throw TargetError(fmt::format("PyTorch {} is too old. Give --torch {} or later", options.torch, kOldestTorch));
  }
  return resolve_any_release(options);
}

std::filesystem::path resolve_base(const std::string& base, std::optional<Codegen> codegen) {
  if (base.empty()) return {};
  const bool is_version = is_release(plain_version(base));
  return resolve_target({.python = is_version ? "" : base, .torch = base, .codegen = codegen}).python;
}

Target resolve_any_release(const TargetOptions& options) {
  if (options.codegen == Codegen::cpp && options.device != "cpu")
    throw InputError(
        fmt::format("Inductor generates no C++ kernels for {}, so leave out --codegen cpp", options.device));
  if (options.codegen == Codegen::triton && (options.path.value_or(Path::compile) != Path::compile ||
                                             !backend_of(options.backend.value_or("inductor")).has_kernels))
    throw InputError("--codegen triton is for torch.compile with Inductor, so leave out --backend and --path");
  Target target{.python = options.python.empty()
                              ? provision_torch(plain_version(options.torch), options.codegen == Codegen::triton)
                              : interpreter_at(options.python)};
  target.backend = options.backend.value_or("");
  target.device = options.device;
  target.codegen = options.codegen;
  target.unsupported = options.unsupported;
  // A bare name is looked up on PATH. Links stay unresolved, because that is how Python finds a virtual environment.
  if (target.python.has_parent_path()) target.python = std::filesystem::absolute(target.python);
  for (const auto& file : options.imports) target.imports.push_back(std::filesystem::absolute(file));
  for (const auto& file : options.models) target.models.push_back(std::filesystem::absolute(file));
  return target;
}

PoolOptions pool_options(const Target& target, int jobs, bool warm_inductor) {
  return {.target = target,
          .jobs = jobs,
          .warm_inductor = warm_inductor,
          .knob_reset = emit_knob_reset(),
          .knob_probe = emit_knob_probe()};
}

}  // namespace stalemate
