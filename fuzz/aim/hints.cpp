#include "fuzz/aim/hints.hpp"

#include <algorithm>
#include <array>
#include <ranges>
#include <regex>

#include <boost/algorithm/string.hpp>

#include "corpus/calls/direct_call.hpp"
#include "corpus/operators/typed_names.hpp"
#include "corpus/tables/knobs.hpp"
#include "corpus/tables/settings.hpp"
#include "fuzz/aim/attribution.hpp"

namespace stalemate {
namespace {

constexpr double kNamedAfter = 0.4;
constexpr double kCalledBy = 0.15;
constexpr double kMentioned = 0.15;
// A shorter name is the beginning of too many.
constexpr std::size_t kShortestAbbreviation = 6;

constexpr double kMakesChange = 8;
constexpr double kChangeInName = 5;
constexpr double kChangeMentioned = 2.5;

// The words that PyTorch's source has for what each theme changes.
constexpr auto kChanges = std::to_array<std::pair<Theme, const char*>>({
    {Theme::knob, "state|mode\\b|default|enabled"},
    {Theme::contexts, "context|stack"},
    {Theme::numbers, "constant|equals|float|scalar"},
    {Theme::sizes, "shape|size|sym"},
    {Theme::layouts, "stride|layout|offset|format|contiguous|metadata"},
    {Theme::aliasing, "alias|duplicate|overlap|storage"},
    {Theme::module, "module|hook|parameter|training"},
    {Theme::twins, "closure|function|graph"},
    {Theme::python_objects, "attr|class|type|dict|keys|sequence|iterator|contains"},
});

using Hints = std::map<Need, double>;

void add_hint(Hints& hints, Need property, double belief) {
  double& held = hints[std::move(property)];
  held = std::max(held, belief);
}

// Those of the table or else of the catalogue, or else those that it abbreviates, as "floordiv" does.
std::vector<std::string> operators_spelt(const std::string& name, const Catalogue& catalogue) {
  std::vector<std::string> found = operators_meant_by(name);
  const std::string overloads = std::string(kAtenPrefix) + name + ".";
  const auto next = std::ranges::lower_bound(catalogue.functions, overloads, {}, &Callable::name);
  if (next != catalogue.functions.end() && next->name.starts_with(overloads))
    found.push_back(operator_of_function(next->name));
  if (!found.empty() || name.size() < kShortestAbbreviation) return found;
  for (const Operator& row : all_operators()) {
    if (boost::erase_all_copy(std::string(row.name), "_").starts_with(boost::erase_all_copy(name, "_")))
      found.emplace_back(operator_of_row(row.name));
  }
  return found;
}

// Each run of the name's words may be an operator's name. It counts for more, the more of the name it is.
void add_operator_hints(Hints& hints, const std::string& name, double belief, const Catalogue& catalogue) {
  std::vector<std::string> words;
  boost::split(words, boost::to_lower_copy(name), boost::is_any_of("_"));
  std::erase(words, "");
  const bool is_backward = std::ranges::contains(words, "backward");
  const auto whole = static_cast<double>(boost::join(words, "_").size());
  for (std::size_t first = 0; first < words.size(); ++first) {
    std::string run;
    for (const std::string& word : words | std::views::drop(first)) {
      run += (run.empty() ? "" : "_") + word;
      const double part = static_cast<double>(run.size()) / whole;
      for (const std::string& op : operators_spelt(run, catalogue)) {
        Need property{.kind = NeedKind::op, .name = op};
        if (is_backward) property.also.emplace_back(kWithGradient);
        add_hint(hints, std::move(property), belief * part * part);
      }
    }
  }
}

bool reads_knob(const Knob& knob, const std::string& identifier) {
  return identifier.contains(knob.name) || (identifier.contains('_') && knob.getter.contains("." + identifier + "("));
}

}  // namespace

Hints hints_of(const FocusedFunction& function, const Catalogue& catalogue) {
  Hints hints;
  for (const std::string& name : function.names) add_operator_hints(hints, name, kNamedAfter, catalogue);
  for (const std::string& name : function.callers) add_operator_hints(hints, name, kCalledBy, catalogue);
  for (const std::string& identifier : function.mentions) {
    for (const Knob& knob : all_knobs()) {
      if (reads_knob(knob, identifier))
        add_hint(hints, {.kind = NeedKind::change, .name = std::string(knob.name)}, kMentioned);
    }
    const auto add_if_read = [&](std::string_view name, std::string_view config) {
      if (config.ends_with("." + identifier))
        add_hint(hints, {.kind = NeedKind::setting, .name = std::string(name)}, kMentioned);
    };
    for (const Setting& setting : all_settings()) add_if_read(setting.name, setting.config);
    for (const std::string& name : catalogue.settings | std::views::keys) add_if_read(name, name);
  }
  return hints;
}

bool remembers_calls(const FocusedFunction& function) {
  return function.packages.contains("guards") || function.packages.contains("cache");
}

std::map<Theme, double> theme_hints_of(const FocusedFunction& function) {
  std::map<Theme, double> factors;
  if (!remembers_calls(function)) return factors;
  for (const auto& [theme, words] : kChanges) {
    const std::regex pattern(words, std::regex::icase);
    const auto fits = [&pattern](const std::string& identifier) { return std::regex_search(identifier, pattern); };
    const double if_unnamed = std::ranges::any_of(function.mentions, fits) ? kChangeMentioned : 1;
    factors[theme] = kMakesChange * (std::ranges::any_of(function.names, fits) ? kChangeInName : if_unnamed);
  }
  return factors;
}

Stage likely_stage(const FocusedFunction& function) {
  using enum Stage;
  // The first that fits. Only Inductor has caches on disk.
  constexpr auto kPackages = std::to_array<std::pair<std::string_view, Stage>>({{"cache.py", code_generation},
                                                                                {"decomposition", decomposition},
                                                                                {"_inductor", code_generation},
                                                                                {"_cache", code_generation},
                                                                                {"_refs", decomposition},
                                                                                {"_prims", decomposition},
                                                                                {"_functorch", autograd},
                                                                                {"_dynamo", capture},
                                                                                {"_guards", capture}});
  const auto* row =
      std::ranges::find_if(kPackages, [&](const auto& each) { return function.packages.contains(each.first); });
  return row == kPackages.end() ? autograd : row->second;
}

}  // namespace stalemate
