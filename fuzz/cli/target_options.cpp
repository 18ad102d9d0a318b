#include "fuzz/cli/target_options.hpp"

#include <fmt/format.h>

#include "corpus/errors.hpp"
#include "corpus/storage/expectations.hpp"
#include "harness/emitter/emitter.hpp"
#include "harness/pool/availability.hpp"

namespace stalemate {

Target resolve_target(const TargetOptions& options) {
  if (options.python.empty() && is_release(options.torch) &&
      std::is_lt(compare_versions(options.torch, kOldestTorch))) {
    throw TargetError(fmt::format("PyTorch {} is too old. Give --torch {} or later", options.torch, kOldestTorch));
  }
  Target target{.python = options.python.empty() ? provision_torch(options.torch) : options.python};
  target.backend = options.backend.value_or("");
  target.device = options.device;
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
