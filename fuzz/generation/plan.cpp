#include "fuzz/generation/plan.hpp"

#include <algorithm>
#include <ranges>
#include <utility>

#include "corpus/tables/backends.hpp"
#include "fuzz/generation/aim.hpp"
#include "fuzz/generation/knob_choice.hpp"
#include "fuzz/generation/themes.hpp"
#include "fuzz/generation/usage.hpp"

namespace stalemate {
namespace {

// The chosen operators of an aimed campaign have many forms, so a longer program would mostly be slow to reduce.
constexpr int kLongestAimed = 24;
// Side by side, those forms are cheapest to go through. With the usual share of chosen operators, these give that theme
// the first three cases, and one in four from then on.
constexpr double kFormsOfChosen = 100;
constexpr double kFirstFormsOfChosen = 4;

template <class Key>
double factor_of(const Aim* aim, std::map<Key, double> Aim::* factors, Key key) {
  return aim != nullptr && (aim->*factors).contains(key) ? (aim->*factors).at(key) : 1;
}

// A guided campaign takes the theme that is furthest behind its share, so that none has to wait for its luck.
const ThemeRow& next_theme(Rng& rng, const GeneratorOptions& options) {
  if (options.plain) return all_themes().front();
  const auto chosen_in = [&](const ThemeRow& row) {
    return options.aim != nullptr && row.theme == Theme::floats ? options.aim->chosen_share : 0;
  };
  const auto weight = [&](const ThemeRow& row) {
    if (needs_catalogue(row.theme) && !options.has_catalogue) return 0.0;
    return (row.shares.at(std::to_underlying(backend_of(options.backend).stage)) + (kFormsOfChosen * chosen_in(row))) *
           factor_of(options.aim, &Aim::theme_factors, row.theme);
  };
  if (std::ranges::none_of(all_themes(), weight)) return all_themes().front();
  if (options.usage == nullptr)
    return all_themes()[rng.weighted(all_themes() | std::views::transform(weight) | std::ranges::to<std::vector>())];
  const double turns = options.usage->turns() + 1;
  const double total = std::ranges::fold_left(all_themes() | std::views::transform(weight), 0.0, std::plus());
  return *std::ranges::max_element(all_themes(), {}, [&](const ThemeRow& row) {
    const double owed = (weight(row) / total * turns) + (kFirstFormsOfChosen * chosen_in(row));
    return weight(row) == 0 ? -turns : owed - options.usage->turns_of(row.theme);
  });
}

// A guided campaign takes the knobs in turn, the weightiest first and most often, so that chance passes over none.
const Knob& next_knob(Rng& rng, const Usage* usage, const Aim* aim) {
  if (usage == nullptr) return draw_knob(rng, [](const Knob&) { return 1; });
  const auto claim = [&](const Knob& knob) {
    return knob.weight * factor_of(aim, &Aim::knob_factors, &knob) / (1 + usage->turns_of(knob));
  };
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
  const ThemeRow& row = next_theme(rng, options);
  options.theme = row.theme;
  if (row.theme == Theme::knob) options.knob = &next_knob(rng, options.usage, options.aim);
  options.operators =
      row.theme == Theme::none ? draw_length(rng, options.backend) : static_cast<int>(rng.between(row.least, row.most));
  if (options.aim != nullptr && options.aim->chosen_share >= kUsualChosenShare)
    options.operators = std::min(options.operators, kLongestAimed);
  return options;
}

}  // namespace stalemate
