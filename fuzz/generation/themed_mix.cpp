#include "fuzz/generation/themed_mix.hpp"

#include <algorithm>
#include <iterator>

#include "fuzz/generation/operand_picker.hpp"

namespace stalemate {
namespace {

template <class Predicate>
Rows rows_where(Predicate accept) {
  Rows rows;
  for (const Operator& row : all_operators()) {
    if (accept(row)) rows.push_back(&row);
  }
  return rows;
}

// Whether the row's rule ever asks for an argument of this sort. Only the rule knows what its operands are.
template <class Predicate>
bool asks_for(const Operator& row, Predicate is_wanted) {
  constexpr int kProposals = 6;
  Dice dice{rc::Random(0)};
  const Mix mix{.dtypes = {DType::float32}, .sizes = {4}, .shape = {4, 4}, .python_values = 1};
  Draft draft({}, {}, {});
  OperandPicker picker(draft, mix, dice);
  for (int count = 0; count < kProposals; ++count) row.rule.propose(picker);
  return std::ranges::any_of(draft.call().arguments, is_wanted);
}

// Whether the row, given inputs of this dtype, can give such a result and leave the program in one graph.
template <class Predicate>
bool can_give(const Operator& row, DType dtype, Predicate is_wanted) {
  if (row.family > Family::idiom || row.family == Family::data_dependent || row.statement) return false;
  constexpr int kProposals = 6;
  Dice dice{rc::Random(0)};
  const Mix mix{.dtypes = {dtype}, .sizes = {4}, .shape = {4, 4}, .own_inputs = true, .requires_grad = 1};
  Draft draft({}, {}, {});
  OperandPicker picker(draft, mix, dice);
  for (int count = 0; count < kProposals; ++count) {
    if (!draft.append(
            Apply{.result = draft.fresh_name('v'), .op = std::string(row.name), .operands = row.rule.propose(picker)}))
      continue;
    const auto* result = std::get_if<Tensor>(&draft.state().variables().back().value);
    if (result != nullptr && is_wanted(*result)) return true;
  }
  return false;
}

bool is_number(const Argument& argument) {
  return std::holds_alternative<bool>(argument) || std::holds_alternative<std::int64_t>(argument) ||
         std::holds_alternative<double>(argument);
}

bool is_container(const Argument& argument) { return std::holds_alternative<Container>(argument); }

// The tensor operators that can take a Python number from an argument or a slot.
const Rows& rows_reading_numbers() {
  static const Rows rows =
      rows_where([](const Operator& row) { return row.family <= Family::idiom && asks_for(row, is_number); });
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
    return row.family == Family::python && asks_for(row, is_number) && !asks_for(row, is_container);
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

void keep_plain(Mix& mix) {
  mix.long_size = 0;
  mix.empty = mix.constructs = mix.marks = mix.raising = 0;
}

void use_floats(Mix& mix, Dice& dice) {
  if (!kFloats.contains(mix.dtypes.front())) mix.dtypes.front() = draw_dtype(dice, kFloats);
}

void favour_families(Mix& mix, std::initializer_list<Family> families, double chance) {
  for (const Family family : families)
    mix.favourites.emplace_back(chance / static_cast<double>(families.size()), &rows_of(family));
}

void suit_to_knob(Mix& mix, Dice& dice) {
  if (mix.knob->splits_loops) mix.long_size = draw_long_size(dice);
  // A knob that affects no family in particular acts through autograd. A backward pass is also where the split of a
  // loop can change behind a kernel.
  if (mix.knob->affects.empty() || (mix.knob->splits_loops && dice.chance(0.6))) {
    use_floats(mix, dice);
    mix.requires_grad = 0.9;
    mix.writes = 0;
  }
}

void suit_to_numbers(Mix& mix, Dice& dice) {
  keep_plain(mix);
  if (dice.chance(0.7)) use_floats(mix, dice);
  mix.requires_grad = dice.chance(0.5) ? 0.9 : 0;
  mix.writes = 0;
  mix.python_values = 0.95;
  mix.slots = mix.module || dice.chance(0.45) ? 0.9 : 0;
  mix.favourites = {{0.8, &rows_reading_numbers()}, {0.15, &rows_of_python_arithmetic()}};
}

void suit_to_sizes(Mix& mix, Dice& dice) {
  using enum Family;
  keep_plain(mix);
  mix.slots = 0;
  if (mix.shape.empty()) mix.shape = {draw_size(dice)};
  mix.stretched = dice.pick(mix.shape) = std::max<std::int64_t>(dice.pick(mix.sizes), 2);
  if (dice.chance(0.5)) {
    mix.python_values = 0;
    mix.favourites = {{0.6, &rows_of_python_arithmetic()}, {0.3, &rows_reading_numbers()}};
  } else {
    favour_families(mix, {view, shaping, shaping, indexing, padding, reduction, scatter}, 0.8);
  }
}

void suit_to_shared_memory(Mix& mix, Dice& dice) {
  keep_plain(mix);
  if (mix.shape.empty()) mix.shape = {draw_size(dice)};
  mix.shape.front() = std::max<std::int64_t>(mix.shape.front(), 2);
  mix.dtypes.resize(1);
  mix.requires_grad = mix.python_values = mix.slots = mix.layouts = 0;
  mix.writes = 0.4;
  mix.intermediates = 0.5;
  mix.favourites = {{0.45, &rows_passing_input_on()}, {0.3, &rows_of(Family::scatter)}};
}

void set_side_by_side(Mix& mix, Dice& dice, const Rows& rows) {
  keep_plain(mix);
  // Many a formula is right by accident for one element, or for a small integer.
  while (numel(mix.shape) < 4) mix.shape.push_back(dice.between(2, 5));
  if (dice.chance(0.7)) mix.data = DataStyle::ordinary;
  mix.module = false;
  mix.own_inputs = true;
  mix.writes = mix.aliasing = mix.python_values = mix.slots = mix.unused = mix.losses = 0;
  mix.favourites = {{1, &rows}};
}

}  // namespace

void suit_to_theme(Mix& mix, Dice& dice) {
  switch (mix.theme) {
    case Theme::none:
      break;
    case Theme::knob:
      suit_to_knob(mix, dice);
      break;
    case Theme::numbers:
      suit_to_numbers(mix, dice);
      break;
    case Theme::sizes:
      suit_to_sizes(mix, dice);
      break;
    case Theme::layouts:
      keep_plain(mix);
      while (mix.shape.size() < 2 || (mix.shape.size() < 4 && dice.chance(0.4)))
        mix.shape.insert(mix.shape.begin(), dice.between(2, 3));
      mix.layouts = 0.5;
      mix.slots = 0;
      break;
    case Theme::aliasing:
      suit_to_shared_memory(mix, dice);
      mix.aliasing = 0.8;
      break;
    case Theme::writes:
      suit_to_shared_memory(mix, dice);
      mix.aliasing = 0;
      mix.layouts = dice.chance(0.3) ? 0.5 : 0;
      break;
    case Theme::python_state:
      keep_plain(mix);
      mix.slots = dice.chance(0.5) ? 0.9 : 0;
      mix.favourites = {{1, &rows_of_python_state()}};
      break;
    case Theme::contexts:
      keep_plain(mix);
      use_floats(mix, dice);
      mix.requires_grad = dice.chance(0.5) ? 0.9 : 0;
      mix.writes = 0;
      break;
    case Theme::errors:
      mix.raising = 1;
      break;
    case Theme::twins:
      keep_plain(mix);
      use_floats(mix, dice);
      mix.requires_grad = 0.9;
      mix.writes = 0;
      break;
    case Theme::module:
      keep_plain(mix);
      use_floats(mix, dice);
      mix.module = true;
      mix.slots = 0.5;
      favour_families(mix, {Family::layer}, 0.6);
      break;
    case Theme::draws:
      keep_plain(mix);
      mix.unused = 0.35;
      favour_families(mix, {Family::random}, 0.8);
      break;
    case Theme::gradients:
      set_side_by_side(mix, dice, rows_with_gradients());
      use_floats(mix, dice);
      mix.requires_grad = 1;
      break;
    case Theme::integers:
      set_side_by_side(mix, dice, rows_computing_integers());
      mix.dtypes = {draw_dtype(dice, kIntegers - DTypeSet{DType::uint8})};
      mix.requires_grad = 0;
      break;
  }
}

}  // namespace stalemate
