#include "fuzz/search/sweep.hpp"

#include <algorithm>
#include <array>
#include <limits>
#include <map>
#include <ranges>

#include "corpus/errors.hpp"
#include "corpus/tables/knobs.hpp"
#include "fuzz/generation/themes.hpp"

namespace stalemate {
namespace {

// From here on a graph's fixed cost hardly shows, and a larger one only loses more when it raises.
constexpr std::ptrdiff_t kRowsInGroup = 40;
constexpr std::size_t kFewestReopened = 6;

using Groups = std::vector<SweepGroup>;

Groups groups_of(Theme theme, Rng& rng, bool is_scalar = false) {
  Rows rows = row_of(theme).rows();
  std::erase_if(rows, [&](const Operator* row) {
    return row->family == Family::random || (is_scalar && row->family > Family::cast);
  });
  rng.shuffle(rows);
  Groups groups;
  for (const auto chunk : rows | std::views::chunk(kRowsInGroup))
    groups.push_back({.theme = theme, .rows = {chunk.begin(), chunk.end()}, .is_scalar = is_scalar});
  return groups;
}

// One operator that shows the knob in the graph would hide a key that lacks it, so each cell has a case to itself. A
// knob gets as many families as its weight, and those that seldom matter are left to the theme.
Groups knob_groups() {
  Groups groups;
  for (std::size_t place = 0, before = 1; std::exchange(before, groups.size()) != groups.size(); ++place) {
    for (const Knob& knob : all_knobs()) {
      const std::vector<Family> families = knob.affects.empty() ? std::vector{Family::pointwise} : knob.affects;
      if (place < std::min(families.size(), static_cast<std::size_t>(knob.weight)))
        groups.push_back({.theme = Theme::knob, .rows = rows_of(families[place]), .knob = &knob});
    }
  }
  return groups;
}

// Each list keeps its order, and all end together.
Groups interleaved(const std::vector<Groups>& lists) {
  std::multimap<double, const SweepGroup*> placed;
  for (const Groups& list : lists) {
    for (const auto& [index, group] : std::views::enumerate(list))
      placed.emplace(static_cast<double>(index) / static_cast<double>(list.size()), &group);
  }
  Groups groups;
  for (const SweepGroup* group : placed | std::views::values) groups.push_back(*group);
  return groups;
}

}  // namespace

std::optional<Case> case_of_group(const SweepGroup& group, const std::string& backend, const Usage& usage, Rng& rng) {
  const auto seed = static_cast<std::uint64_t>(rng.between(0, std::numeric_limits<std::int64_t>::max() - 1));
  try {
    Case subject = generate_case(seed, {.backend = backend,
                                        .operators = group.knob != nullptr ? 1 : static_cast<int>(group.rows.size()),
                                        .usage = &usage,
                                        .theme = group.theme,
                                        .knob = group.knob,
                                        .swept = group.rows});
    if (group.is_scalar) subject.options.settings.emplace("vector_width", "scalar");
    return subject;
  } catch (const InputError&) {
    return std::nullopt;
  }
}

// The gradients of the table go last, since the catalogue's have been through the decompositions by then.
Sweep::Sweep(const Backend& backend, Codegen codegen, Rng& rng) {
  if (backend.has_kernels) {
    std::vector lists = {knob_groups(), groups_of(Theme::floats, rng), groups_of(Theme::integers, rng)};
    if (codegen == Codegen::cpp)
      lists.append_range(std::array{groups_of(Theme::floats, rng, /*is_scalar=*/true),
                                    groups_of(Theme::integers, rng, /*is_scalar=*/true)});
    open_.append_range(interleaved(lists));
  }
  if (backend.stage >= Stage::decomposition) open_.push_back({.theme = Theme::operators});
  if (backend.has_kernels) open_.append_range(groups_of(Theme::gradients, rng));
}

void Sweep::reopen(const SweepGroup& group) {
  if (group.knob != nullptr || group.rows.size() < kFewestReopened) return;
  for (const auto half : group.rows | std::views::chunk((std::ssize(group.rows) + 1) / 2))
    open_.push_front({.theme = group.theme, .rows = {half.begin(), half.end()}, .is_scalar = group.is_scalar});
}

}  // namespace stalemate
