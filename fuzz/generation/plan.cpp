#include "fuzz/generation/plan.hpp"

#include <cmath>
#include <utility>

#include "fuzz/generation/knob_choice.hpp"
#include "fuzz/generation/usage.hpp"

namespace stalemate {
namespace {

// The shares of cases that are built around one knob. Under Inductor, a knob must be in two cache keys as well as in a
// guard.
constexpr double kAimedAtDiskCaches = 0.15;
constexpr double kAimedAtGuards = 0.12;

// There are few knobs and each is cheap to try, so a campaign starts with more of these and then turns to the rest.
constexpr double kAimedAtFirst = 0.6;
constexpr double kCasesAtFirst = 30;

double aimed_share(const GeneratorOptions& options) {
  const double usual = options.backend == "inductor" ? kAimedAtDiskCaches : kAimedAtGuards;
  return options.usage == nullptr ? usual : usual + (kAimedAtFirst * std::exp(-options.usage->cases() / kCasesAtFirst));
}

// Much of an Inductor compile is fixed cost, so a long program tests more operators for the same CPU. A change in the
// history costs a whole compile, so a short program tests more changes, and one bug in it hides no other.
int draw_length(Dice& dice, const std::string& backend) {
  const bool costly = backend == "inductor";
  const auto [least, most] = dice.weighted<std::pair<int, int>>(
      {{costly ? 3 : 4, {1, 5}}, {costly ? 1 : 4, {6, 12}}, {costly ? 5 : 1, {32, 64}}});
  return static_cast<int>(dice.between(least, most));
}

}  // namespace

GeneratorOptions draw_plan(Dice& dice, GeneratorOptions options) {
  if (options.operators > 0) return options;
  if (!options.plain && dice.chance(aimed_share(options))) {
    options.knob = &draw_knob(dice, [](const Knob& knob) { return knob.weight; });
    options.operators = static_cast<int>(dice.between(1, 4));
  } else {
    options.operators = draw_length(dice, options.backend);
  }
  return options;
}

}  // namespace stalemate
