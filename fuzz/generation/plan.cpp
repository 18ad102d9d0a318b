#include "fuzz/generation/plan.hpp"

#include <algorithm>
#include <array>
#include <ranges>
#include <utility>

#include "corpus/tables/backends.hpp"
#include "fuzz/generation/knob_choice.hpp"
#include "fuzz/generation/usage.hpp"

namespace stalemate {
namespace {

// How many cases in a hundred have a theme, on each sort of backend, and how many operators they have.
struct ThemeShare {
  Theme theme;
  double inductor;
  double traced;  // aot_eager, and any backend of the user's.
  double eager;
  int least;
  int most;
};

// Each theme goes mostly to the cheapest backend that has the layer at risk. Guards and Python are Dynamo's, shared
// memory is AOTAutograd's, and cache keys, index arithmetic and the reuse of buffers are Inductor's.
constexpr std::array kShares = {
    ThemeShare{Theme::none, 34, 28, 14, 0, 0},    ThemeShare{Theme::knob, 14, 10, 11, 1, 4},
    ThemeShare{Theme::numbers, 8, 6, 24, 3, 8},   ThemeShare{Theme::sizes, 6, 9, 12, 4, 9},
    ThemeShare{Theme::layouts, 6, 3, 1, 2, 6},    ThemeShare{Theme::aliasing, 2, 15, 8, 2, 5},
    ThemeShare{Theme::writes, 10, 11, 0, 3, 8},   ThemeShare{Theme::python_state, 0, 0, 11, 3, 6},
    ThemeShare{Theme::contexts, 1.5, 7, 9, 2, 4}, ThemeShare{Theme::errors, 3, 2, 5, 1, 1},
    ThemeShare{Theme::twins, 3, 2, 1, 1, 3},      ThemeShare{Theme::module, 2.5, 4, 4, 2, 4},
    ThemeShare{Theme::draws, 2, 1, 0, 3, 6},      ThemeShare{Theme::gradients, 6, 2, 0, 32, 48},
    ThemeShare{Theme::integers, 2, 0, 0, 32, 48},
};

double weight_of(const ThemeShare& share, const std::string& backend) {
  if (backend == "inductor") return share.inductor;
  return backend == "eager" ? share.eager : share.traced;
}

// A guided campaign takes the theme that is furthest behind its share, so that none has to wait for its luck.
const ThemeShare& next_theme(Rng& rng, const GeneratorOptions& options) {
  if (options.plain) return kShares.front();
  const auto weight = [&](const ThemeShare& share) { return weight_of(share, options.backend); };
  if (options.usage == nullptr)
    return kShares.at(rng.weighted(kShares | std::views::transform(weight) | std::ranges::to<std::vector>()));
  const double turns = options.usage->turns() + 1;
  return *std::ranges::max_element(kShares, {}, [&](const ThemeShare& share) {
    return (weight(share) / 100 * turns) - options.usage->turns_of(share.theme);
  });
}

// A guided campaign takes the knobs in turn, the weightiest first and most often, so that chance passes over none.
const Knob& next_knob(Rng& rng, const Usage* usage) {
  if (usage == nullptr) return draw_knob(rng, [](const Knob&) { return 1; });
  const auto claim = [&](const Knob& knob) { return knob.weight / (1 + usage->turns_of(knob)); };
  const double greatest = std::ranges::max(all_knobs() | std::views::transform(claim));
  return draw_knob(rng, [&](const Knob& knob) { return claim(knob) == greatest ? 1 : 0; });
}

// Much of an Inductor compile is fixed cost, so a long program tests more operators for the same CPU. A change in the
// history costs a whole compile, so a short program tests more changes, and one bug in it hides no other.
int draw_length(Rng& rng, const std::string& backend) {
  const bool costly = backend_of(backend).is_costly;
  const auto [least, most] = rng.weighted<std::pair<int, int>>(
      {{costly ? 1 : 3, {1, 5}}, {costly ? 1 : 4, {6, 12}}, {costly ? 10 : 2, {32, 64}}});
  return static_cast<int>(rng.between(least, most));
}

}  // namespace

GeneratorOptions draw_plan(Rng& rng, GeneratorOptions options) {
  if (options.operators > 0) return options;
  const ThemeShare& share = next_theme(rng, options);
  options.theme = share.theme;
  if (share.theme == Theme::knob) options.knob = &next_knob(rng, options.usage);
  options.operators = share.theme == Theme::none ? draw_length(rng, options.backend)
                                                 : static_cast<int>(rng.between(share.least, share.most));
  return options;
}

}  // namespace stalemate
