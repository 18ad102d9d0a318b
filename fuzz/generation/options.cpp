#include "fuzz/generation/options.hpp"

#include <algorithm>

#include "corpus/settings.hpp"
#include "corpus/walk.hpp"
#include "fuzz/generation/knob_choice.hpp"
#include "fuzz/generation/mix.hpp"

namespace stalemate {

CompileOptions draw_options(Dice& dice, const std::string& backend, const Program& program) {
  CompileOptions options{.backend = backend};
  const bool is_long = statements_of(program).size() > kLongProgram;
  options.dynamic = dice.weighted<std::optional<bool>>({{75, std::nullopt}, {is_long ? 2 : 10, true}, {15, false}});

  // Under fullgraph a graph break is a refusal, which tests nothing.
  const bool breaks =
      families_in(program).contains(Family::data_dependent) ||
      std::ranges::any_of(statements_of(program), [](const Statement* statement) {
        return std::holds_alternative<GraphBreak>(*statement) || std::holds_alternative<SetKnob>(*statement);
      });
  options.fullgraph = !breaks && dice.chance(0.12);

  for (const Setting& setting : all_settings()) {
    if ((backend == "inductor" || !setting.inductor_only) && dice.chance(setting.share)) {
      options.settings.emplace(setting.name, dice.pick(setting.values).name);
    }
  }
  return options;
}

}  // namespace stalemate
