#include "fuzz/cli/target_options.hpp"

#include <sched.h>

#include "harness/emitter.hpp"

namespace stalemate {

int available_cores() {
  cpu_set_t allowed;
  return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
}

Target resolve_target(const TargetOptions& options) {
  Target target{.python = options.python.empty() ? provision_torch(options.torch) : options.python};
  // A bare name is looked up on PATH. Links stay unresolved, because that is how Python finds a virtual environment.
  if (target.python.has_parent_path()) target.python = std::filesystem::absolute(target.python);
  for (const auto& file : options.imports) target.imports.push_back(std::filesystem::absolute(file));
  return target;
}

PoolOptions pool_options(const Target& target, int jobs) {
  return {.target = target, .jobs = jobs, .knob_reset = emit_knob_reset(), .knob_probe = emit_knob_probe()};
}

}  // namespace stalemate
