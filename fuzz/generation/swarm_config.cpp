#include "fuzz/generation/swarm_config.hpp"

#include <algorithm>
#include <cmath>

#include <magic_enum/magic_enum.hpp>
#include <rapidcheck.h>

namespace stalemate {
namespace {

constexpr std::size_t kFamilies = magic_enum::enum_count<Family>();
// Keeps the tensors of an ordinary case small: comparing and shipping them should cost next to nothing.
constexpr std::int64_t kUsualElements = 1500;
// The least worn of so many more draws is taken. That comes close to going through the table in turn.
constexpr int kRivalRows = 7;
// Where that is the whole purpose, the last few untested rows must be found too.
constexpr int kRivalRowsSideBySide = 100;
// Pointwise operators are what the others get fused with, and by far the largest family.
constexpr double kGlueInLongProgram = 3;

std::size_t index_of(Family family) { return static_cast<std::size_t>(family); }

// A large family gets more than a small one, but not in proportion: scatters have more ways to go wrong than cosines.
double usual_weight(Family family) {
  const double weight = std::sqrt(static_cast<double>(rows_of(family).size()));
  switch (family) {
    case Family::raising:
      return 0;
    case Family::pointwise:
    case Family::view:
    case Family::reduction:
    case Family::factory:
      return 1.5 * weight;
    case Family::special:
    case Family::data_dependent:
    case Family::random:
      return 0.5 * weight;
    default:
      return weight;
  }
}

// With this chance a feature is on, at this strength.
double feature(Rng& rng, double chance, double strength) { return rng.chance(chance) ? strength : 0; }

Ints draw_shape(Rng& rng, const Ints& sizes) {
  static const auto ranks = rc::gen::weightedElement<std::size_t>({{1, 0}, {16, 1}, {42, 2}, {20, 3}, {18, 4}, {3, 5}});
  Ints shape(rng.roll(ranks));
  for (std::int64_t& size : shape) size = rng.pick(sizes);
  while (numel(shape) > kUsualElements) *std::ranges::max_element(shape) = rng.between(2, 4);
  return shape;
}

}  // namespace

const Rows& rows_of(Family family) {
  static const auto table = [] {
    std::vector<Rows> rows(kFamilies);
    for (const Operator& row : all_operators()) rows[index_of(row.family)].push_back(&row);
    return rows;
  }();
  return table[index_of(family)];
}

Rows rows_where(const std::function<bool(const Operator&)>& accept) {
  Rows rows;
  for (const Operator& row : all_operators()) {
    if (accept(row)) rows.push_back(&row);
  }
  return rows;
}

const Operator& draw_row(Rng& rng, const SwarmConfig& swarm, const Rows& tried) {
  const Rows* favourites = nullptr;
  double left = rng.fraction();
  for (const auto& [chance, rows] : swarm.favourites) {
    if (left >= 0 && left < chance) favourites = rows;
    left -= chance;
  }
  const auto draw = [&] {
    const Operator* row =
        rng.pick(favourites != nullptr ? *favourites : rows_of(static_cast<Family>(rng.weighted(swarm.families))));
    const bool is_barred = swarm.aim != nullptr && !swarm.aim->allowed.empty() && !swarm.aim->limits.contains(row);
    return is_barred ? rng.pick(swarm.aim->allowed) : row;
  };
  const auto wear = [&](const Operator* row) {
    return std::pair(std::ranges::count(tried, row),
                     swarm.usage->wear(swarm.theme, *row, swarm.dtypes.front(), swarm.requires_grad > 0));
  };
  const Operator* best = draw();
  const int most_rivals = swarm.own_inputs ? kRivalRowsSideBySide : kRivalRows;
  for (int rivals = swarm.usage != nullptr ? most_rivals : 0; rivals > 0; --rivals) {
    if (const Operator* rival = draw(); wear(rival) < wear(best)) best = rival;
  }
  return *best;
}

// Small sizes, and those on both sides of a vector of 4, 8, 16 or 32 elements.
std::int64_t draw_size(Rng& rng) {
  static const auto sizes = rc::gen::weightedElement<std::int64_t>({{3, 1},
                                                                    {10, 2},
                                                                    {10, 3},
                                                                    {10, 4},
                                                                    {6, 5},
                                                                    {3, 6},
                                                                    {3, 7},
                                                                    {7, 8},
                                                                    {4, 9},
                                                                    {3, 12},
                                                                    {2, 15},
                                                                    {5, 16},
                                                                    {5, 17},
                                                                    {1, 31},
                                                                    {2, 32},
                                                                    {3, 33},
                                                                    {2, 40},
                                                                    {1, 65}});
  return rng.roll(sizes);
}

std::int64_t draw_long_size(Rng& rng) { return rng.one_of<std::int64_t>({1023, 4099, 16384, 33001, 65536}); }

DType draw_dtype(Rng& rng, DTypeSet among) {
  // In the order of kDTypes.
  std::vector<double> weights = {5, 2.5, 2.5, 1.5, 5, 9, 6, 7, 48, 9, 2, 1};
  for (std::size_t index = 0; index < weights.size(); ++index) {
    if (!among.contains(kDTypes.at(index))) weights[index] = 0;
  }
  const std::size_t index = rng.weighted(weights);
  return index < kDTypes.size() ? kDTypes.at(index) : DType::float32;
}

SwarmConfig draw_plain_swarm(Rng& rng) {
  SwarmConfig swarm;
  for (const Family family : magic_enum::enum_values<Family>()) {
    swarm.families.push_back(family < Family::idiom ? usual_weight(family) : 0);
  }
  swarm.dtypes = {draw_dtype(rng, kAnyDType), draw_dtype(rng, kAnyDType)};
  swarm.sizes = {draw_size(rng), draw_size(rng), rng.between(2, 4)};
  swarm.shape = draw_shape(rng, swarm.sizes);
  swarm.data = rng.weighted<DataStyle>({{5, DataStyle::exact}, {3, DataStyle::ordinary}, {2, DataStyle::edges}});
  return swarm;
}

SwarmConfig draw_swarm(Rng& rng) {
  SwarmConfig swarm = draw_plain_swarm(rng);
  swarm.module = rng.chance(0.15);
  swarm.long_size = rng.chance(0.05) ? draw_long_size(rng) : 0;
  swarm.empty = feature(rng, 0.03, 0.3);
  swarm.layouts = feature(rng, 0.4, 0.5);
  swarm.requires_grad = feature(rng, kFloats.contains(swarm.dtypes.front()) ? 0.5 : 0, 0.9);
  // A write often spoils the backward pass of a whole program.
  swarm.writes = feature(rng, swarm.requires_grad > 0 ? 0.15 : 0.45, 0.4);
  swarm.aliasing = feature(rng, swarm.writes > 0 ? 0.35 : 0.1, 0.6);
  swarm.python_values = feature(rng, 0.4, 0.6);
  swarm.slots = swarm.module ? 0.5 : feature(rng, 0.3, 0.5);
  swarm.constructs = feature(rng, 0.3, 0.2);
  swarm.marks = feature(rng, 0.06, 0.4);
  swarm.losses = feature(rng, 0.2, 0.8);

  for (const Family family : magic_enum::enum_values<Family>()) {
    swarm.families[index_of(family)] = usual_weight(family) * rng.weighted<double>({{6, 0}, {3, 1}, {1, 4}});
  }
  const auto at_least = [&](Family family, double factor) {
    double& weight = swarm.families[index_of(family)];
    weight = std::max(weight, factor * usual_weight(family));
  };
  at_least(Family::pointwise, 0.7);
  if (swarm.writes > 0) at_least(Family::view, 1);
  if (swarm.writes > 0) at_least(Family::scatter, 1);
  if (swarm.python_values > 0) at_least(Family::python, 0.7);
  if (swarm.long_size > 0) at_least(Family::reduction, 1);
  swarm.families[index_of(Family::layer)] = swarm.module ? 3 * usual_weight(Family::layer) : 0;
  return swarm;
}

void follow_aim(SwarmConfig& swarm, const Aim* aim, Rng& rng) {
  swarm.aim = aim;
  if (aim == nullptr) return;
  for (DType& dtype : swarm.dtypes) {
    const DTypeSet floats = aim->dtypes & kFloats;
    if (!aim->dtypes.contains(dtype))
      dtype = draw_dtype(rng, kFloats.contains(dtype) && !floats.empty() ? floats : aim->dtypes);
  }
}

void suit_to_sweep(SwarmConfig& swarm, Rows rows) {
  swarm.swept = std::move(rows);
  swarm.dtypes = {swarm.theme == Theme::integers ? swarm.dtypes.front() : DType::float32};
  // A loop over the last size has a vector and a tail.
  swarm.sizes = {3, 4, 19};
  swarm.shape = {3, 19};
  swarm.data = DataStyle::ordinary;
  swarm.module = swarm.swept.front()->family == Family::layer;
  swarm.empty = swarm.layouts = swarm.writes = swarm.aliasing = swarm.python_values = swarm.slots = 0;
  swarm.constructs = swarm.marks = swarm.unused = 0;
}

void keep_to_one_graph(SwarmConfig& swarm) {
  swarm.long_size = 0;
  swarm.constructs = swarm.marks = swarm.raising = 0;
  swarm.families[index_of(Family::data_dependent)] = swarm.families[index_of(Family::python)] = 0;
  double& pointwise = swarm.families[index_of(Family::pointwise)];
  pointwise = std::max(pointwise, kGlueInLongProgram * usual_weight(Family::pointwise));
}

}  // namespace stalemate
