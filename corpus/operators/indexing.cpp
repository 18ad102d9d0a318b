// Reads and writes at indices, masks and slices. No index is out of range, and no element is written twice unless the
// writes accumulate or all store the same value.
#include <utility>

#include "corpus/operators/table.hpp"

namespace stalemate::operators {
namespace {

Tensor taken(const Operands& in, Ints shape) { return fresh(in.dtype(), std::move(shape), repeated(bounds_of(in[0]))); }

Rule on(DTypeSet dtypes, Ranks ranks, Parameters options, Result result = same_type) {
  options.insert(options.begin(), nonempty(dtypes, ranks));
  return rule(std::move(options), std::move(result));
}

Rule on_any(Ranks ranks, Parameters options, Result result = same_type) {
  return on(kAnyDType, ranks, std::move(options), std::move(result));
}

std::int64_t second_size(const Operands& in) { return in.size(1); }
std::int64_t last_size(const Operands& in) { return in.size(-1); }
std::int64_t element_count(const Operands& in) { return numel(in.shape()); }
std::int64_t some_classes(const Operands& /*in*/) { return 5; }

Ints small_matrix(const Operands& /*in*/) { return {kAnySmallSize, kAnySize}; }
Ints resized(const Operands& in) { return with_size(in.shape(), in.dim(1), kAnySize); }
Ints flattened_along(const Operands& in) { return with_size(in.shape(), in.dim(1), 1); }
Ints dropped(const Operands& in) { return without_dim(in.shape(), in.dim(1)); }
Ints third_shape(const Operands& in) { return in.shape(2); }
Ints rows_at(const Operands& in) { return joined(in.shape(1), after(in.shape(), 1)); }
Ints slices_at(const Operands& in) { return with_size(in.shape(), in.dim(1), in.size(0, 2)); }
Ints one_row(const Operands& in) { return after(in.shape(), 1); }

Rule read(Ranks ranks, Parameters options, ShapeOf shape) {
  return on_any(ranks, std::move(options), [=](const Operands& in) { return taken(in, shape(in)); });
}

Ints columns_at(const Operands& in) { return joined(leading(in.shape(), in.rank() - 1), in.shape(1)); }
Ints points_at(const Operands& in) { return joined(in.shape(1), after(in.shape(), 2)); }

Value bags(const Operands& in) { return fresh(in.dtype(), {in.size(0, 1), in.size(1)}); }

Value one_hot(const Operands& in) { return fresh(DType::int64, joined(in.shape(), {in.integer(1)}), {0, 1}); }

// Indices that reach no element twice: one for each line along the dimension, or distinct ones along a single line.
Parameter injective_indices() {
  const Parameter across = indices(flattened_along, chosen_size);
  const Parameter along = indices([](const Operands& in) { return with_size(Ints(in.rank(), 1), in.dim(1), kAnySize); },
                                  chosen_size, Domain::distinct_index);
  return any_of(across, along);
}

Ints slice_of_first(const Operands& in) { return with_size(in.shape(), 0, slice_length(in, 1, in.size(0))); }
Ints slice_of_last(const Operands& in) {
  return with_size(in.shape(), in.rank() - 1, slice_length(in, 1, in.size(-1)));
}
Ints slice_of_chosen(const Operands& in) {
  return with_size(in.shape(), in.dim(1), slice_length(in, 2, chosen_size(in)));
}

Ints diagonal_shape(const Operands& in) {
  return joined(after(in.shape(), 2), {diagonal_length(in.size(0), in.size(1), in.integer(1))});
}

Parameters then(Parameters front, Parameter last) {
  front.push_back(std::move(last));
  return front;
}

Rule slice_assignment(Parameter source) { return on_any({1}, then(slice_parameters(), std::move(source))); }

Rule slice_scatter() {
  Parameters options = then(slice_parameters(), shaped(slice_of_chosen));
  options.insert(options.begin(), dim());
  return on_any({1}, std::move(options));
}

Wanted full_mask(const Operands& in) { return {.dtypes = kBool, .shape = in.shape()}; }

Value copied(const Operands& in) {
  require(broadcasts_to(in.shape(1), in.shape()) && can_cast(in.tensor(1), in.dtype()));
  require(!in.recorded() || kComplex.contains(in.dtype()) == kComplex.contains(in.dtype(1)));
  return fresh(in.dtype(), in.shape(), stored_as(in.dtype(), bounds_of(in[1])));
}

Value filled(const Operands& in) {
  return fresh(in.dtype(), in.shape(), stored_as(in.dtype(), in.absent(1) ? exactly(0) : bounds_of(in[1])));
}

Value unless_deterministic(const Operands& in) {
  require(!in.modes().deterministic);
  return same_type(in);
}

Ints no_dims(const Operands& /*in*/) { return {}; }

void add_reads(Table& table) {
  const Parameter lines = indices(resized, chosen_size);
  const Parameter slices = indices(any_vector, chosen_size, Domain::index, kIndexDTypes);
  const Parameter rows = indices(any_vector, first_size, Domain::index, kIndexDTypes);
  const Parameter grid = indices(small_matrix, first_size, Domain::index, kIndexDTypes);
  const Parameters points = {rows, indices(second_shape, second_size)};
  const auto looked_up = [](const Operands& in) { return taken(in, rows_at(in)); };
  add(table, {Family::indexing, Rounding::none},
      {
          {"gather", "torch.gather({0}, {1}, {2})", read({1}, {dim(), lines}, third_shape), kMethodOut},
          {"take_along_dim", "torch.take_along_dim({0}, {2}, {1})", read({1}, {dim(), lines}, third_shape), kMethod},
          {"index_select", "torch.index_select({0}, {1}, {2})", read({1}, {dim(), slices}, slices_at), kMethod},
          {"take", "torch.take({0}, {1})", read({}, {indices(any_vector, element_count)}, second_shape), kMethod},
          {"index", "{0}[{1}]", read({1}, {rows}, rows_at)},
          {"index.negative", "{0}[-1 - {1}]", read({1}, {rows}, rows_at)},
          {"index.grid", "{0}[{1}]", read({1, 4}, {grid}, rows_at)},
          {"index.last", "{0}[..., {1}]", read({1}, {indices(any_vector, last_size)}, columns_at)},
          {"index.points", "{0}[{1}, {2}]", read({2}, points, points_at)},
          {"embedding", "F.embedding({1}, {0}, padding_idx={2})",
           on(kFloats, {2, 2}, {grid, maybe(one_of({0, -1}))}, looked_up)},
          {"one_hot", "F.one_hot({0}, {1})", rule({indices(any_vector, some_classes), integer(5, 9)}, one_hot)},
      });
  add(table, {Family::indexing, Rounding::approximate},
      {
          {"embedding_bag", "F.embedding_bag({1}, {0}, mode={2})",
           on(kWideFloats, {2, 2}, {grid, word({"sum", "mean"})}, bags)},
      });
}

void add_scatters(Table& table) {
  const Parameter lines = indices(resized, chosen_size);
  const Parameter slices = indices(any_vector, chosen_size);
  const Parameter distinct_slices = indices(any_vector, chosen_size, Domain::distinct_index);
  const Parameter rows = indices(any_vector, first_size);
  const Parameter distinct_rows = indices(any_vector, first_size, Domain::distinct_index);
  const Parameter places = indices(any_vector, element_count, Domain::distinct_index);
  const Parameter lined_up = shaped(third_shape);
  const Parameter position = integer_up_to(0, last_position);
  add(table, {Family::scatter, Rounding::none},
      {
          {"scatter", "torch.scatter({0}, {1}, {2}, {3})", on_any({1}, {dim(), injective_indices(), lined_up}), kEvery},
          {"scatter.value", "torch.scatter({0}, {1}, {2}, {3})", on_any({1}, {dim(), lines, element()}), kMethods},
          {"index_copy", "torch.index_copy({0}, {1}, {2}, {3})",
           on_any({1}, {dim(), distinct_slices, shaped(slices_at)}), kMethods | kPromotes},
          {"index_fill", "torch.index_fill({0}, {1}, {2}, {3})", on_any({1}, {dim(), slices, element()}), kMethods},
          {"index_put", "torch.index_put({0}, ({1},), {2})", on_any({1}, {distinct_rows, shaped(rows_at)}), kMethods},
          {"put", "torch.put({0}, {1}, {2})", on_any({}, {places, shaped(second_shape)}, unless_deterministic),
           kMethods},
          {"masked_scatter", "torch.masked_scatter({0}, {1}, {2})", on_any({1}, {mask(), peer()}), kMethods},
          {"slice_scatter", "torch.slice_scatter({0}, {5}, {1}, start={2}, end={3}, step={4})", slice_scatter(),
           kMethod},
          {"select_scatter", "torch.select_scatter({0}, {3}, {1}, {2})",
           on_any({1}, {dim(), position, shaped(dropped)}), kMethod},
          {"diagonal_scatter", "torch.diagonal_scatter({0}, {2}, {1})",
           on_any({2}, {integer(-1, 1), shaped(diagonal_shape)}), kMethod},
      });

  const Parameters reduction = {dim(), lines, lined_up, word({"sum", "prod", "mean", "amax", "amin"}), flag()};
  const Parameters slice_reduction = {dim(), slices, shaped(slices_at), word({"prod", "mean", "amax", "amin"}), flag()};
  const Parameters addition = {dim(), slices, shaped(slices_at), maybe(element(Domain::modest))};
  add(table, {Family::scatter, Rounding::arithmetic, kMethods},
      {
          {"scatter_add", "torch.scatter_add({0}, {1}, {2}, {3})", on_any({1}, {dim(), lines, lined_up})},
          {"index_add", "torch.index_add({0}, {1}, {2}, {3}, alpha={4})", on(kNumbers, {1}, addition)},
          {"index_put.accumulate", "torch.index_put({0}, ({1},), {2}, accumulate=True)",
           on_any({1}, {rows, shaped(rows_at)})},
      });
  add(table, {Family::scatter, Rounding::approximate, kMethods},
      {
          {"scatter_reduce", "torch.scatter_reduce({0}, {1}, {2}, {3}, {4}, include_self={5})",
           on(kRealNumbers, {1}, reduction)},
          {"index_reduce", "torch.index_reduce({0}, {1}, {2}, {3}, {4}, include_self={5})",
           on(kFloats, {1}, slice_reduction)},
      });
}

void add_writes(Table& table) {
  const Parameter end = one_of({0, -1});
  const Parameter rows = indices(any_vector, first_size);
  const Parameter distinct_rows = indices(any_vector, first_size, Domain::distinct_index);
  const Parameter any = tensor(kAnyDType);
  add(table, {Family::scatter, Rounding::none, kAssigns},
      {
          {"setitem.slice", "{0}[{1}:{2}:{3}] = {4}", slice_assignment(shaped(slice_of_first))},
          {"setitem.last", "{0}[..., {1}:{2}:{3}] = {4}", slice_assignment(shaped(slice_of_last))},
          {"setitem.slice_number", "{0}[{1}:{2}:{3}] = {4}", slice_assignment(element())},
          {"setitem.all", "{0}[:] = {1}", on_any({1}, {broadcast_peer()})},
          {"setitem.row", "{0}[{1}] = {2}", on_any({1}, {end, shaped(one_row)})},
          {"setitem.column_number", "{0}[..., {1}] = {2}", on_any({1}, {end, element()})},
          {"setitem.index", "{0}[{1}] = {2}", on_any({1}, {distinct_rows, shaped(rows_at)})},
          {"setitem.index_number", "{0}[{1}] = {2}", on_any({1}, {rows, element()})},
          {"setitem.mask", "{0}[{1}] = {2}", on_any({1}, {dependent(full_mask), element()})},
      });
  add(table, {Family::scatter, Rounding::arithmetic, kAssigns},
      {
          {"setitem.add", "{0}[{1}:{2}:{3}] += {4}", slice_assignment(shaped(slice_of_first))},
          {"setitem.multiply", "{0}[..., {1}:{2}:{3}] *= {4}", slice_assignment(element())},
      });
  add(table, {Family::scatter, Rounding::none, kWrites},
      {
          {"copy_", "{0}.copy_({1})", rule({any, other(kAnyDType)}, copied)},
          {"fill_", "{0}.fill_({1})", rule({any, element()}, filled)},
          {"fill_.tensor", "{0}.fill_({1})", rule({any, shaped(no_dims)}, filled)},
          {"zero_", "{0}.zero_()", rule({any}, filled)},
          {"fill_diagonal_", "{0}.fill_diagonal_({1})", forward_only(on_any({2, 2}, {element()}))},
      });
  // A custom operator that writes to its argument. The emitter defines it.
  add(table, {Family::idiom, Rounding::none, kAssigns},
      {{"custom_copy", "custom_copy({0}, {1})", forward_only(on_any({}, {peer()}))}});
}

}  // namespace

void add_indexing(Table& table) {
  add_reads(table);
  add_scatters(table);
  add_writes(table);
}

}  // namespace stalemate::operators
