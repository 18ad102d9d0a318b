#include "fuzz/generation/themes.hpp"

#include <algorithm>
#include <array>

#include "fuzz/generation/data.hpp"
#include "fuzz/generation/python_cases.hpp"

namespace stalemate {
namespace {

// Whether the row's rule ever asks for an argument of this sort. Only the rule knows what its operands are.
template <class Predicate>
bool asks_for(const Operator& row, Predicate is_wanted) {
  constexpr int kProposals = 6;
  Rng rng{rc::Random(0)};
  const SwarmConfig swarm{.dtypes = {DType::float32}, .sizes = {4}, .shape = {4, 4}, .python_values = 1};
  ProgramBuilder builder({}, {}, {});
  OperandPicker picker(builder, swarm, rng);
  for (int count = 0; count < kProposals; ++count) row.rule.propose(picker);
  return std::ranges::any_of(builder.call().arguments, is_wanted);
}

// Whether the row, given inputs of this dtype, can give such a result and leave the program in one graph.
template <class Predicate>
bool can_give(const Operator& row, DType dtype, Predicate is_wanted) {
  if (row.family > Family::idiom || row.family == Family::data_dependent || row.statement) return false;
  constexpr int kProposals = 6;
  Rng rng{rc::Random(0)};
  const SwarmConfig swarm{.dtypes = {dtype}, .sizes = {4}, .shape = {4, 4}, .own_inputs = true, .requires_grad = 1};
  ProgramBuilder builder({}, {}, {});
  OperandPicker picker(builder, swarm, rng);
  for (int count = 0; count < kProposals; ++count) {
    if (!builder.append(Statement{
            .results = {builder.fresh_name('v')}, .op = std::string(row.name), .operands = row.rule.propose(picker)}))
      continue;
    const auto* result = std::get_if<Tensor>(&builder.state().variables().back().value);
    if (result != nullptr && is_wanted(*result)) return true;
  }
  return false;
}

bool is_container(const Argument& argument) { return std::holds_alternative<Container>(argument); }

// The tensor operators that can take a Python number from an argument or a slot.
const Rows& rows_reading_numbers() {
  static const Rows rows =
      rows_where([](const Operator& row) { return row.family <= Family::idiom && asks_for(row, is_number<Argument>); });
  return rows;
}

const Rows& rows_of_python_state() {
  static const Rows rows = rows_where([](const Operator& row) {
    return row.family == Family::python && (row.python_random || asks_for(row, is_container));
  });
  return rows;
}

const Rows& rows_of_python_arithmetic() {
  static const Rows rows = rows_where([](const Operator& row) {
    return row.family == Family::python && asks_for(row, is_number<Argument>) && !asks_for(row, is_container);
  });
  return rows;
}

// An idiom that rounds nothing only moves or passes on its input, as a view does.
const Rows& rows_passing_input_on() {
  static const Rows rows = rows_where([](const Operator& row) {
    return row.family == Family::view || (row.family == Family::idiom && row.rounding == Rounding::none);
  });
  return rows;
}

const Rows& rows_taking_floats() {
  static const Rows rows =
      rows_where([](const Operator& row) { return can_give(row, DType::float32, [](const Tensor&) { return true; }); });
  return rows;
}

const Rows& rows_with_gradients() {
  const auto has_gradient = [](const Tensor& result) { return result.requires_grad && kFloats.contains(result.dtype); };
  static const Rows rows = rows_where([&](const Operator& row) { return can_give(row, DType::float32, has_gradient); });
  return rows;
}

// Rows that only move elements do so alike for every dtype.
const Rows& rows_computing_integers() {
  const auto is_integer = [](const Tensor& result) { return result.dtype == DType::int32; };
  static const Rows rows = rows_where(
      [&](const Operator& row) { return row.family <= Family::sorting && can_give(row, DType::int32, is_integer); });
  return rows;
}

void keep_plain(SwarmConfig& swarm) {
  swarm.long_size = 0;
  swarm.empty = swarm.constructs = swarm.marks = swarm.raising = 0;
}

void use_floats(SwarmConfig& swarm, Rng& rng) {
  if (!kFloats.contains(swarm.dtypes.front())) swarm.dtypes.front() = draw_dtype(rng, kFloats);
}

void favour_families(SwarmConfig& swarm, std::initializer_list<Family> families, double chance) {
  for (const Family family : families)
    swarm.favourites.emplace_back(chance / static_cast<double>(families.size()), &rows_of(family));
}

void suit_to_knob(SwarmConfig& swarm, Rng& rng) {
  if (swarm.knob->splits_loops) swarm.long_size = draw_long_size(rng);
  // A knob that affects no family in particular acts through autograd. A backward pass is also where the split of a
  // loop can change behind a kernel.
  if (swarm.knob->affects.empty() || (swarm.knob->splits_loops && rng.chance(0.6))) {
    use_floats(swarm, rng);
    swarm.requires_grad = 0.9;
    swarm.writes = 0;
  }
}

void suit_to_numbers(SwarmConfig& swarm, Rng& rng) {
  keep_plain(swarm);
  if (rng.chance(0.7)) use_floats(swarm, rng);
  swarm.requires_grad = rng.chance(0.5) ? 0.9 : 0;
  swarm.writes = 0;
  swarm.python_values = 0.95;
  swarm.slots = swarm.module || rng.chance(0.45) ? 0.9 : 0;
  swarm.favourites = {{0.8, &rows_reading_numbers()}, {0.15, &rows_of_python_arithmetic()}};
}

void suit_to_sizes(SwarmConfig& swarm, Rng& rng) {
  using enum Family;
  keep_plain(swarm);
  swarm.slots = 0;
  if (swarm.shape.empty()) swarm.shape = {draw_size(rng)};
  swarm.stretched = rng.pick(swarm.shape) = std::max<std::int64_t>(rng.pick(swarm.sizes), 2);
  if (rng.chance(0.5)) {
    swarm.python_values = 0;
    swarm.favourites = {{0.6, &rows_of_python_arithmetic()}, {0.3, &rows_reading_numbers()}};
  } else {
    favour_families(swarm, {view, shaping, shaping, indexing, padding, reduction, scatter}, 0.8);
  }
}

void suit_to_shared_memory(SwarmConfig& swarm, Rng& rng) {
  keep_plain(swarm);
  if (swarm.shape.empty()) swarm.shape = {draw_size(rng)};
  swarm.shape.front() = std::max<std::int64_t>(swarm.shape.front(), 2);
  swarm.dtypes.resize(1);
  swarm.requires_grad = swarm.python_values = swarm.slots = swarm.layouts = 0;
  swarm.writes = 0.4;
  swarm.intermediates = 0.5;
  swarm.favourites = {{0.45, &rows_passing_input_on()}, {0.3, &rows_of(Family::scatter)}};
}

void set_side_by_side(SwarmConfig& swarm, Rng& rng) {
  keep_plain(swarm);
  // Many a formula is right by accident for one element, or for a small integer.
  while (numel(swarm.shape) < 4) swarm.shape.push_back(rng.between(2, 5));
  if (rng.chance(0.7)) swarm.data = DataStyle::ordinary;
  swarm.module = false;
  swarm.own_inputs = true;
  swarm.writes = swarm.aliasing = swarm.python_values = swarm.slots = swarm.unused = swarm.losses = 0;
  swarm.favourites = {{1, &row_of(swarm.theme).rows()}};
}

void suit_to_layouts(SwarmConfig& swarm, Rng& rng) {
  keep_plain(swarm);
  while (swarm.shape.size() < 2 || (swarm.shape.size() < 4 && rng.chance(0.4)))
    swarm.shape.insert(swarm.shape.begin(), rng.between(2, 3));
  swarm.layouts = 0.5;
  swarm.slots = 0;
}

void suit_to_aliasing(SwarmConfig& swarm, Rng& rng) {
  suit_to_shared_memory(swarm, rng);
  swarm.aliasing = 0.8;
  swarm.passed_slots = 0.6;
}

void suit_to_writes(SwarmConfig& swarm, Rng& rng) {
  suit_to_shared_memory(swarm, rng);
  swarm.aliasing = 0;
  swarm.layouts = rng.chance(0.3) ? 0.5 : 0;
}

void suit_to_python_state(SwarmConfig& swarm, Rng& rng) {
  keep_plain(swarm);
  swarm.slots = rng.chance(0.5) ? 0.9 : 0;
  swarm.favourites = {{1, &rows_of_python_state()}};
}

void suit_to_contexts(SwarmConfig& swarm, Rng& rng) {
  keep_plain(swarm);
  use_floats(swarm, rng);
  swarm.requires_grad = rng.chance(0.5) ? 0.9 : 0;
  swarm.writes = 0;
}

void suit_to_errors(SwarmConfig& swarm, Rng& /*rng*/) { swarm.raising = 1; }

void suit_to_twins(SwarmConfig& swarm, Rng& rng) {
  keep_plain(swarm);
  use_floats(swarm, rng);
  swarm.requires_grad = 0.9;
  swarm.writes = 0;
  swarm.fresh_starts = 0.7;
}

void suit_to_module(SwarmConfig& swarm, Rng& rng) {
  keep_plain(swarm);
  use_floats(swarm, rng);
  swarm.module = true;
  swarm.slots = 0.5;
  favour_families(swarm, {Family::layer}, 0.6);
}

void suit_to_draws(SwarmConfig& swarm, Rng& /*rng*/) {
  keep_plain(swarm);
  swarm.unused = 0.35;
  favour_families(swarm, {Family::random}, 0.8);
}

void suit_to_floats(SwarmConfig& swarm, Rng& rng) {
  set_side_by_side(swarm, rng);
  use_floats(swarm, rng);
  swarm.requires_grad = 0;
}

void suit_to_gradients(SwarmConfig& swarm, Rng& rng) {
  suit_to_floats(swarm, rng);
  swarm.requires_grad = 1;
}

void suit_to_integers(SwarmConfig& swarm, Rng& rng) {
  set_side_by_side(swarm, rng);
  swarm.dtypes = {draw_dtype(rng, kIntegers - DTypeSet{DType::uint8})};
  swarm.requires_grad = 0;
}

void grow_by_one(const SwarmConfig& swarm, Call& call) { resize(call, swarm.stretched, swarm.stretched + 1); }

void share_first_two(const SwarmConfig& /*swarm*/, Call& call) {
  if (call.arguments.size() >= 2) call.arguments[1] = Same{0};
}

constexpr ThemeRow side_by_side(Theme theme, std::array<double, 4> shares, void (*configure)(SwarmConfig&, Rng&),
                                const Rows& (*rows)()) {
  return {.theme = theme, .shares = shares, .least = 32, .most = 48, .configure = configure, .rows = rows};
}

using Statements = StatementWriter;
using Steps = HistoryWriter;

// Each theme goes mostly to the cheapest backend that has the layer at risk. Guards and Python are Dynamo's, shared
// memory is AOTAutograd's, and cache keys, index arithmetic and the reuse of buffers are Inductor's.
constexpr auto kThemes = std::to_array<ThemeRow>({
    {Theme::none, {14, 28, 6, 34}},
    {Theme::knob, {11, 10, 2, 14}, 1, 4, suit_to_knob, nullptr, &Steps::of_themes_knob},
    {Theme::numbers, {24, 6, 2, 8}, 3, 8, suit_to_numbers, nullptr, &Steps::of_python_values},
    {Theme::sizes, {12, 9, 2, 6}, 4, 9, suit_to_sizes, &Statements::open_on_sizes, &Steps::of_sizes, grow_by_one},
    {Theme::layouts, {1, 3, 0, 6}, 2, 6, suit_to_layouts, nullptr, &Steps::of_layouts},
    {Theme::aliasing,
     {8, 15, 0, 2},
     2,
     5,
     suit_to_aliasing,
     &Statements::open_on_shared_memory,
     &Steps::of_aliasing,
     share_first_two},
    {Theme::writes, {0, 11, 0, 10}, 3, 8, suit_to_writes, &Statements::open_on_shared_memory},
    {Theme::python_state, {11, 0, 0, 0}, 3, 6, suit_to_python_state, &Statements::open_on_tensor},
    {Theme::contexts, {9, 7, 0, 1.5}, 2, 4, suit_to_contexts, &Statements::open_on_contexts, &Steps::of_contexts},
    {Theme::errors, {5, 2, 0, 3}, 1, 1, suit_to_errors},
    {Theme::twins, {1, 2, 0, 3}, 1, 3, suit_to_twins, &Statements::open_on_helper, &Steps::of_twin},
    {Theme::module, {4, 4, 0, 2.5}, 2, 4, suit_to_module, nullptr, &Steps::of_module},
    {Theme::draws, {0, 1, 0, 2}, 3, 6, suit_to_draws},
    side_by_side(Theme::floats, {0, 0, 0, 2}, suit_to_floats, rows_taking_floats),
    side_by_side(Theme::gradients, {0, 2, 1.5, 4}, suit_to_gradients, rows_with_gradients),
    side_by_side(Theme::integers, {0, 0, 0.5, 2}, suit_to_integers, rows_computing_integers),
    {.theme = Theme::python_values, .shares = {220, 0, 0, 0.5}, .least = 4, .most = 9, .draw = draw_python_values},
    {.theme = Theme::python_objects, .shares = {180, 0, 0, 0}, .least = 1, .most = 4, .draw = draw_python_objects},
    {Theme::operators, {0, 6, 46, 20}, 16, 24},
    {Theme::suspects, {0, 20, 36, 6}, 1, 1},
    {Theme::views, {0, 16, 0, 12}, 5, 9},
    {Theme::patterns, {0, 0, 0, 9}, 2, 4},
    {Theme::transforms, {14, 16, 8, 10}, 1, 1},
    {Theme::modules, {0, 2, 5, 3}, 1, 1},
    {Theme::optimizers, {1, 1, 1, 3}, 1, 1},
});

}  // namespace

std::span<const ThemeRow> all_themes() { return kThemes; }

const ThemeRow& row_of(Theme theme) { return *std::ranges::find(kThemes, theme, &ThemeRow::theme); }

}  // namespace stalemate
