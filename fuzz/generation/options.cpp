#include "fuzz/generation/options.hpp"

#include <algorithm>

#include "corpus/ir/walk.hpp"
#include "corpus/tables/backends.hpp"
#include "corpus/tables/settings.hpp"
#include "fuzz/generation/knob_choice.hpp"
#include "fuzz/generation/swarm_config.hpp"

namespace stalemate {

CompileOptions draw_options(Rng& rng, const std::string& backend, const Program& program) {
  CompileOptions options{.backend = backend};
  const bool is_long = statements_of(program).size() > kLongProgram;
  options.dynamic = rng.weighted<std::optional<bool>>({{75, std::nullopt}, {is_long ? 2 : 10, true}, {15, false}});

  // Under fullgraph a graph break is a refusal, which tests nothing.
  const bool breaks =
      families_in(program).contains(Family::data_dependent) ||
      std::ranges::any_of(statements_of(program), [](const Statement* statement) {
        return std::holds_alternative<GraphBreak>(*statement) || std::holds_alternative<SetKnob>(*statement);
      });
  options.fullgraph = !breaks && rng.chance(0.12);

  for (const Setting& setting : all_settings()) {
    if ((backend_of(backend).has_kernels || !setting.inductor_only) && rng.chance(setting.share)) {
      options.settings.emplace(setting.name, rng.pick(setting.values).name);
    }
  }
  return options;
}

}  // namespace stalemate
