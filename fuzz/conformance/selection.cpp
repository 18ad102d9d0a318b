#include "fuzz/conformance/selection.hpp"

#include <algorithm>
#include <ranges>
#include <set>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <fnmatch.h>
#include <magic_enum/magic_enum.hpp>

#include "corpus/errors.hpp"
#include "corpus/operators/typed_names.hpp"
#include "corpus/suggestion.hpp"
#include "corpus/tables/knobs.hpp"

namespace stalemate::conformance {
namespace {

using Names = std::vector<std::string>;

bool matches_any(const std::string& pattern, const auto& names) {
  return std::ranges::any_of(names,
                             [&](const std::string& name) { return fnmatch(pattern.c_str(), name.c_str(), 0) == 0; });
}

bool any_matches(const Names& patterns, const Names& names) {
  return std::ranges::any_of(patterns, [&](const std::string& pattern) { return matches_any(pattern, names); });
}

Patterns patterns_of(const Names& typed) {
  Patterns patterns;
  for (const std::string& each : typed)
    (is_exclusion(each) ? patterns.excluded : patterns.included).push_back(each.substr(is_exclusion(each) ? 1 : 0));
  return patterns;
}

void require_matches(std::string_view option, Patterns patterns, const std::set<std::string>& names) {
  constexpr std::size_t kMostListed = 40;
  patterns.included.append_range(patterns.excluded);
  for (const std::string& pattern : patterns.included) {
    if (matches_any(pattern, names)) continue;
    const Names choices(names.begin(), names.end());
    const auto nearest =
        suggestion_for(pattern, choices).or_else([&] { return suggestion_for(bare_name(pattern), choices); });
    throw InputError(fmt::format("{}: {:?} matches nothing. {}{}", option, pattern,
                                 nearest ? fmt::format("Did you mean {}? ", *nearest) : "",
                                 names.size() <= kMostListed ? fmt::format("Choose from {}", fmt::join(names, ", "))
                                                             : "stalemate conform --list prints every cell"));
  }
}

// The same patterns with the table's own names. Throws InputError for one that matches nothing.
Patterns resolved(Patterns patterns, const std::vector<CallRow>& calls) {
  std::set<std::string> ops;
  for (const Operator& row : all_operators() | std::views::filter(has_cells)) ops.insert_range(names_of(row));
  const std::set<std::string> own = ops;
  for (const CallRow& row : calls) ops.insert({row.op, row.bare});

  for (Names* list : {&patterns.included, &patterns.excluded}) {
    for (const std::string& typed : std::exchange(*list, {})) {
      Names meant = matches_any(bare_name(typed), own) ? Names{} : operators_meant_by(typed);
      meant.push_back(bare_name(typed));
      std::erase_if(meant, [&](const std::string& name) { return !matches_any(name, ops); });
      if (matches_any(typed, own) || std::ranges::contains(calls, typed, &CallRow::op)) meant.clear();
      if (meant.empty() || matches_any(typed, ops)) meant.push_back(typed);
      list->append_range(meant);
    }
  }
  require_matches("--ops", patterns, ops);
  return patterns;
}

}  // namespace

void require_dtypes_and_knobs(const Selection& selection) {
  std::set<std::string> dtypes;
  for (const DType dtype : kDTypes) dtypes.emplace(name_of(dtype));
  std::set<std::string> knobs = {"none"};
  for (const Knob& knob : all_knobs()) knobs.emplace(knob.name);
  require_matches("--dtypes", patterns_of(selection.dtypes), dtypes);
  require_matches("--knobs", patterns_of(selection.knobs), knobs);
}

bool Patterns::excludes(const Names& names) const { return any_matches(excluded, names); }

bool Patterns::selects(const Names& names) const {
  return (included.empty() || any_matches(included, names)) && !excludes(names);
}

Selector::Selector(const Selection& typed, const std::vector<CallRow>& calls)
    : ops_(resolved(patterns_of(typed.ops), calls)),
      dtypes_(patterns_of(typed.dtypes)),
      knobs_(patterns_of(typed.knobs)) {
  require_dtypes_and_knobs(typed);
}

Names names_of(const Operator& row) { return {std::string(row.name), std::string(operator_of_row(row.name))}; }

Names names_of(const CallRow& row) {
  Names names = row.family == "transform" ? Names{} : operators_meant_by(row.bare);
  names.insert(names.end(), {row.op, row.bare});
  return names;
}

}  // namespace stalemate::conformance
