#include "fuzz/aim/focus_guide.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>
#include <set>

#include "corpus/calls/direct_call.hpp"
#include "corpus/ir/walk.hpp"
#include "corpus/tables/delivery.hpp"
#include "corpus/tables/knobs.hpp"
#include "corpus/tables/settings.hpp"
#include "fuzz/aim/hints.hpp"
#include "fuzz/blame/needs.hpp"
#include "fuzz/generation/themes.hpp"
#include "fuzz/reduce/passes.hpp"

namespace stalemate {
namespace {

// Few of the properties that cases can have lead to any one function, and those that do often need a second.
constexpr Attribution::Assumptions kReaching{.prior = 0.001, .strength = 0.6, .leak = 0.05};
// These cases are drawn as if nothing had been learnt, since another way may lead to other lines.
constexpr double kUnsteered = 0.15;
constexpr std::size_t kMostSuspects = 40;
// Mutants get the first share where new cases all reach the focus, and the second where none does.
constexpr double kLeastMutants = 0.1;
constexpr double kMostFocusMutants = 0.6;
// What reaches a line may have its result masked by later operators, in a parent and in all of its mutants.
constexpr double kExposedParents = 0.3;
constexpr int kRecentCases = 8;
constexpr std::size_t kParentsOfLine = 4;
constexpr double kOtherLineWeight = 0.2;
// A guess about a backend or a theme counts as much as this many CPU seconds of cases.
constexpr double kGuessS = 3;
constexpr double kUnlikelyBackend = 0.02;
constexpr double kLeastBackendShare = 0.03;
constexpr double kKnobFactor = 100;
// A knob that is in most cases seems to be why they reach the focus, and would crowd out the others that it reads.
constexpr double kKnobBeliefCap = 0.15;
constexpr double kShownBelief = 0.5;

void keep_parent(auto& parents, auto parent) {
  if (parents.size() == kParentsOfLine)
    parents.erase(std::ranges::max_element(parents, {}, [](const auto& each) { return each.cpu_s; }));
  parents.push_back(std::move(parent));
}

}  // namespace

FocusGuide::FocusGuide(std::vector<FocusedFunction> functions, const Catalogue& catalogue)
    : focus_(std::move(functions)), catalogue_(&catalogue) {
  for (const Callable& function : catalogue.functions)
    callables_.emplace(operator_of_function(function.name), &function);
  for (const FocusedFunction& function : focus_) {
    for (const FocusLine& line : function.lines)
      lines_.push_back({.function = functions_.size(), .wanted = line.wanted});
    functions_.push_back({.hints = hints_of(function, catalogue), .theme_hints = theme_hints_of(function)});
  }
}

Attribution& FocusGuide::reach_of(FunctionState& function, const std::string& route) {
  const auto [entry, is_new] = function.reach.try_emplace(route, kReaching);
  for (const auto& hint : is_new ? function.hints : std::map<Need, double>{})
    entry->second.suspect(hint.first, hint.second);
  return entry->second;
}

Steering FocusGuide::steer(Aim aim, const std::string& backend, Rng& rng) {
  // A function about which nothing is known can only be met by chance, which any case gives it.
  FunctionState& function = *std::ranges::min_element(functions_, {}, [](const FunctionState& each) {
    return (1 + each.turns) * (each.hints.empty() && each.cases == 0 ? 4 : 1) + each.cases;
  });
  ++function.turns;
  weigh_themes(aim, backend);
  for (const auto& [theme, factor] : function.theme_hints) aim.theme_factors[theme] *= factor;
  Steering steering{.aim = std::move(aim)};
  if (function.turns > 1 && rng.chance(kUnsteered)) return steering;

  const Attribution& reach = reach_of(function, backend);
  steering.reach = &reach;
  const bool has_own_choice = !steering.aim.chosen.empty();
  const Aim before = steering.aim;
  double of_operators = 0;
  for (const auto& [property, belief] : reach.suspects() | std::views::take(kMostSuspects)) {
    favour(steering, property, belief, rng);
    if (property.kind == NeedKind::op) of_operators = std::max(of_operators, belief);
  }
  // Until most cases have been seen to reach the function, their operators seem to be the cause.
  const bool goes_by_operators = function.theme_hints.empty() && reach.leak() < kShownBelief;
  steering.aim.chosen_share = goes_by_operators ? kUsualChosenShare * std::min(1.0, 10 * of_operators) : 0;
  if (has_own_choice) {
    steering.aim.chosen = before.chosen;
    steering.aim.chosen_weights = before.chosen_weights;
    steering.aim.chosen_share = before.chosen_share;
  }
  if (has_own_choice || !rng.chance(2 * steering.aim.chosen_share)) steering.functions.clear();
  return steering;
}

void FocusGuide::favour(Steering& steering, const Need& property, double belief, Rng& rng) const {
  Aim& aim = steering.aim;
  if (property.kind == NeedKind::op) {
    const auto is_its_row = [&](const Operator& row) { return need_of(row).name == property.name; };
    const auto rows = static_cast<double>(std::ranges::count_if(all_operators(), is_its_row));
    for (const Operator& row : all_operators() | std::views::filter(is_its_row)) {
      aim.chosen.push_back(&row);
      aim.chosen_weights.push_back(belief / rows);
    }
    const auto [first, last] = callables_.equal_range(property.name);
    if (steering.functions.empty() || rng.chance(5 * belief))
      steering.functions.append_range(std::ranges::subrange(first, last) | std::views::values);
    if (std::ranges::contains(property.also, kWithGradient)) aim.theme_factors[Theme::gradients] *= 1 + (4 * belief);
  } else if (const std::optional<Setting> setting =
                 property.kind == NeedKind::setting ? find_setting(property.name) : std::nullopt) {
    const bool is_on = catalogue_->settings.contains(property.name) && catalogue_->settings.at(property.name);
    const std::string_view value = is_on ? "off" : setting->values.front().name;
    if (rng.chance(std::min(1.5 * belief, 1 - kUnsteered))) steering.settings[property.name] = value;
  } else if (const Knob* knob = find_knob(property.name)) {
    aim.knob_factors[knob] = std::max(aim.knob_factors[knob], 1 + (kKnobFactor * std::min(belief, kKnobBeliefCap)));
    aim.theme_factors[Theme::knob] *= 1 + (2 * belief);
  }
}

// A theme's usual share says what it finds in all of PyTorch, which here counts for less than how often it gets to the
// focus. Each further step that does so is another compile or another look into a cache.
void FocusGuide::weigh_themes(Aim& aim, const std::string& backend) const {
  const Yield all = backends_.contains(backend) ? backends_.at(backend) : Yield{};
  const double usual_rate = (all.steps + 1) / (all.cpu_s + kGuessS);
  for (const ThemeRow& row : all_themes()) {
    const auto found = themes_.find({backend, row.theme});
    const Yield own = found == themes_.end() ? Yield{} : found->second;
    const double rate = (own.steps + (usual_rate * kGuessS)) / (own.cpu_s + kGuessS);
    const double share = row.shares.at(std::to_underlying(backend_of(backend).stage));
    aim.theme_factors.try_emplace(row.theme, 1).first->second *= rate / usual_rate / std::sqrt(std::max(share, 1.0));
  }
}

std::optional<Case> FocusGuide::parent(const std::string& backend, Rng& rng) const {
  const double reach = fresh_.contains(backend) ? fresh_.at(backend).share : 0;
  if (!rng.chance(std::lerp(kMostFocusMutants, kLeastMutants, reach))) return std::nullopt;
  const auto weight = [&](const LineState& line) {
    return line.parents.contains(backend) ? (line.wanted ? 1 : kOtherLineWeight) / line.cases : 0.0;
  };
  const std::size_t line = rng.weighted(lines_ | std::views::transform(weight) | std::ranges::to<std::vector>());
  if (line == lines_.size()) return std::nullopt;
  const Case& parent = *rng.pick(lines_[line].parents.at(backend)).subject;
  return rng.chance(kExposedParents) ? with_intermediates_returned(parent).value_or(parent) : parent;
}

double FocusGuide::share_of(const Backend& backend) const {
  const auto rate_of = [&](const Backend& each) {
    const auto found = backends_.find(std::string(each.name));
    const Yield own = found == backends_.end() ? Yield{} : found->second;
    const bool is_likely = std::ranges::contains(focus_ | std::views::transform(likely_stage), each.stage);
    return (own.steps + (is_likely ? 1 : kUnlikelyBackend)) / (own.cpu_s + kGuessS);
  };
  return std::max(kLeastBackendShare,
                  rate_of(backend) / std::ranges::max(stock_backends() | std::views::transform(rate_of)));
}

void FocusGuide::learn(const Case& subject, const Prediction& prediction, std::optional<Theme> theme,
                       const Observation& compiled, double cpu_s, bool diverges) {
  std::set<std::size_t> lines;
  double steps = 0;
  for (const StepObservation& step : compiled.steps) {
    std::vector<std::size_t> own = step.focus_lines;
    std::erase_if(own, [&](std::size_t line) { return line >= lines_.size(); });
    steps += std::ranges::any_of(own, [&](std::size_t line) { return lines_[line].wanted; }) ? 1 : 0;
    lines.insert_range(own);
  }
  const std::string route = route_of(subject.options);
  const auto add = [&](Yield& yield) { yield = {yield.steps + steps, yield.cpu_s + cpu_s}; };
  add(backends_[route]);
  if (theme) add(themes_[{route, *theme}]);
  if (FreshReach& fresh = fresh_[route]; theme)
    fresh.share += ((steps > 0 ? 1 : 0) - fresh.share) / std::min(++fresh.cases, kRecentCases);

  // The mutants of a case that diverges would mostly show the same bug again.
  const bool is_fit_parent = !diverges && !has_direct_calls(subject.program);
  const Parent parent{.subject = is_fit_parent && !lines.empty() ? std::make_shared<const Case>(subject) : nullptr,
                      .cpu_s = cpu_s};
  std::set<std::size_t> reached;
  for (const std::size_t place : lines) {
    LineState& line = lines_[place];
    ++line.cases;
    if (line.wanted) reached.insert(line.function);
    if (is_fit_parent) keep_parent(line.parents[route], parent);
  }
  const Properties properties = properties_of(subject, prediction);
  for (std::size_t index = 0; index < functions_.size(); ++index) {
    functions_[index].cases += static_cast<int>(reached.contains(index));
    // Coverage can say nothing of lines that run only on import.
    if (!focus_[index].lines.empty()) reach_of(functions_[index], route).learn(properties, reached.contains(index));
  }
}

double FocusGuide::chance_of_reaching(const Case& subject, const Prediction& prediction) const {
  const Properties properties = properties_of(subject, prediction);
  double greatest = 0;
  for (const FunctionState& function : functions_) {
    const auto reach = function.reach.find(route_of(subject.options));
    if (reach != function.reach.end()) greatest = std::max(greatest, reach->second.chance(properties));
  }
  return greatest;
}

bool FocusGuide::suits_paths() const {
  return std::ranges::any_of(focus_, [](const FocusedFunction& each) {
    return each.packages.contains("export") || each.packages.contains("aot_compile") ||
           each.packages.contains("wrapper");
  });
}

std::vector<std::string> FocusGuide::reached_by(std::size_t function) const {
  std::set<std::string> words;
  for (const Attribution& reach : functions_.at(function).reach | std::views::values) {
    if (reach.leak() > kShownBelief) return {"most programs"};
    for (const auto& [property, belief] : reach.suspects()) {
      if (belief > kShownBelief) words.insert(property_in_words(property));
    }
  }
  return {words.begin(), words.end()};
}

}  // namespace stalemate
