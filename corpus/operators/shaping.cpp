// Copies that join, repeat, rearrange or pad tensors.
#include <algorithm>
#include <cstdlib>
#include <utility>

#include "corpus/operators/table.hpp"

namespace stalemate::operators {
namespace {

Tensor rearranged(const Operands& in, Ints shape) {
  return fresh(in.dtype(), std::move(shape), repeated(bounds_of(in[0])));
}

Tensor with_zeros(const Operands& in, Ints shape) {
  return fresh(in.dtype(), std::move(shape), either(bounds_of(in[0]), exactly(0)));
}

Rule copy(Ranks ranks, Parameters options, Result result) {
  options.insert(options.begin(), tensor(kAnyDType, ranks));
  return rule(std::move(options), std::move(result));
}

Value permutation(const Operands& in) { return rearranged(in, in.shape()); }

Value flipped(const Operands& in) {
  dims_named(in, 1);
  return like(in.tensor(), in.dtype(), in.tensor().bounds);
}

// It is made by `cat`, which keeps a channels-last layout and makes any other contiguous.
Value rolled(const Operands& in) {
  Tensor result = rearranged(in, in.shape());
  const bool ambiguous = in.rank() > 3 && std::ranges::any_of(in.shape(), [](std::int64_t size) { return size <= 1; });
  const bool channels_last =
      in.rank() == 4 && !in.absent(1) && in.tensor().strides == channels_last_strides(in.shape());
  if (!ambiguous && (channels_last || is_contiguous(in.tensor()))) result.strides = in.tensor().strides;
  return result;
}

Value rotated(const Operands& in) {
  Ints shape = in.shape();
  if (in.integer(1) % 2 != 0) std::swap(shape[0], shape[1]);
  return rearranged(in, std::move(shape));
}

// The tensors among the operands, whether they are given one by one or as a list.
Tensors members(const Operands& in) {
  if (const auto* list = std::get_if<Tensors>(&in[0])) return *list;
  Tensors found;
  for (const Value& value : in.all()) {
    if (const auto* tensor = std::get_if<Tensor>(&value)) found.push_back(*tensor);
  }
  return found;
}

Tensor concatenated(const Tensors& parts, std::size_t dim) {
  Tensor result = parts.front();
  Bounds bounds = bounds_of(result);
  for (const Tensor& part : std::span(parts).subspan(1)) {
    require(without_dim(part.shape, dim) == without_dim(result.shape, dim));
    result.shape[dim] += part.shape[dim];
    result.dtype = promote(result.dtype, part.dtype);
    bounds = either(bounds, bounds_of(part));
  }
  return fresh(result.dtype, result.shape, stored_as(result.dtype, bounds));
}

Value cat(const Operands& in) {
  const Tensors parts = members(in);
  return concatenated(parts, wrap_dim(in.integer(1), parts.front().shape.size()));
}

Value stack(const Operands& in) {
  Tensors parts = members(in);
  const std::size_t dim = wrap_dim(in.integer(1), parts.front().shape.size() + 1);
  for (Tensor& part : parts) part.shape = with_dim(part.shape, dim, 1);
  return concatenated(parts, dim);
}

Rule joined_along(int least_rank, std::size_t dim) {
  return copy({least_rank}, {peer()}, [=](const Operands& in) { return concatenated(members(in), dim); });
}

// Differs from the first operand along the chosen dimension, and sometimes in its dtype.
Parameter neighbour() {
  const auto wanted = [](DTypeSet dtypes, const Operands& in, std::int64_t size) {
    return Wanted{.dtypes = dtypes, .shape = with_size(in.shape(), in.dim(1), size)};
  };
  const Parameter mixed = dependent([=](const Operands& in) { return wanted(kReal, in, kAnySmallSize); });
  const Parameter longer = dependent([=](const Operands& in) { return wanted({in.dtype()}, in, kAnySize); });
  return {any_of(peer(), any_of(longer, mixed)).draw, tensor(kAnyDType).accepts};
}

// A Python list of up to five tensors of one shape.
Parameter tensor_list() {
  return {[](Chooser& choose, const Operands&) {
            const Chosen first = choose.tensor({.min_rank = 1, .max_rank = 4});
            Refs refs = {first.ref};
            for (std::int64_t more = choose.integer(0, 4); more > 0; --more) {
              refs.push_back(choose.tensor({.dtypes = {first.tensor.dtype}, .shape = first.tensor.shape}).ref);
            }
            return Drawn{std::move(refs), Tensors{}};
          },
          [](const Value& value, const Operands&) {
            const auto* list = std::get_if<Tensors>(&value);
            return list != nullptr && !list->empty() &&
                   std::ranges::all_of(*list, [](const Tensor& member) { return is_sized(member.shape); });
          }};
}

Operand draw_repeats(Chooser& choose, const Operands& in) {
  Ints repeats(std::max<std::size_t>(in.rank() + (choose.chance(0.3) ? 1 : 0), 1));
  for (std::int64_t& each : repeats) each = choose.one_of({1, 1, 2, 3});
  return repeats;
}

Value tiled(const Operands& in) {
  Ints shape = in.integers(1);
  require(shape.size() >= in.rank() && !shape.empty() && is_sized(shape));
  for (std::size_t dim = 0; dim < in.rank(); ++dim) shape[shape.size() - in.rank() + dim] *= in.shape()[dim];
  return rearranged(in, std::move(shape));
}

Value interleaved(const Operands& in) {
  if (in.absent(1)) return rearranged(in, {numel(in.shape()) * in.integer(2)});
  return rearranged(in, with_size(in.shape(), in.dim(1), chosen_size(in) * in.integer(2)));
}

Value embedded_diagonal(const Operands& in) {
  const std::int64_t side = in.size(-1) + std::abs(in.integer(1));
  return with_zeros(in, joined(leading(in.shape(), in.rank() - 1), {side, side}));
}

Value diag(const Operands& in) {
  if (in.rank() == 1) return embedded_diagonal(in);
  require(-in.size(0) <= in.integer(1) && in.integer(1) <= in.size(1));
  return rearranged(in, {diagonal_length(in.size(0), in.size(1), in.integer(1))});
}

Value flat_diagonal(const Operands& in) {
  const std::int64_t side = numel(in.shape()) + std::abs(in.integer(1));
  return with_zeros(in, {side, side});
}

Ints any_matrix(const Operands& /*in*/) { return {kAnySmallSize, kAnySize}; }

Value block_diagonal(const Operands& in) {
  return fresh(in.dtype(), {in.size(0) + in.size(0, 1), in.size(1) + in.size(1, 1)});
}

// An image whose channels, height and width are even, as a shuffle by a factor of two needs.
Parameter shuffleable() {
  return made_to_fit(nonempty(kReal, {4, 4}), kReal, [](Chooser& choose) {
    return Ints{choose.integer(1, 2), 4 * choose.integer(1, 3), 2 * choose.integer(1, 4), 2 * choose.integer(1, 9)};
  });
}

Value pixels_shuffled(const Operands& in) {
  require(in.size(1) % 4 == 0);
  return rearranged(in, {in.size(0), in.size(1) / 4, in.size(2) * 2, in.size(3) * 2});
}

Value pixels_unshuffled(const Operands& in) {
  require(in.size(2) % 2 == 0 && in.size(3) % 2 == 0);
  return rearranged(in, {in.size(0), in.size(1) * 4, in.size(2) / 2, in.size(3) / 2});
}

Value channels_shuffled(const Operands& in) {
  require(in.size(1) % 2 == 0);
  return permutation(in);
}

Value narrowed_copy(const Operands& in) { return rearranged(in, with_size(in.shape(), in.dim(1), in.integer(2))); }

// `most` is how far a side may be padded, given the size of its dimension. A negative amount crops.
Ints padded_shape(const Operands& in, std::int64_t least, std::int64_t (*most)(std::int64_t)) {
  const Ints& amounts = in.integers(1);
  require(!amounts.empty() && amounts.size() % 2 == 0 && amounts.size() / 2 <= in.rank());
  Ints shape = in.shape();
  for (std::size_t side = 0; side < amounts.size(); ++side) {
    const std::size_t dim = in.rank() - 1 - (side / 2);
    require(least <= amounts[side] && amounts[side] <= most(in.shape()[dim]) && in.shape()[dim] + amounts[side] > 0);
    shape[dim] += amounts[side];
    require(shape[dim] > 0);
  }
  return shape;
}

std::int64_t without_limit(std::int64_t /*size*/) { return kMostElements; }
std::int64_t below_size(std::int64_t size) { return size - 1; }
std::int64_t up_to_size(std::int64_t size) { return size; }

Operand draw_margins(Chooser& choose, const Operands& in) {
  Ints amounts(2 * static_cast<std::size_t>(between(choose, 1, std::min<std::int64_t>(std::ssize(in.shape()), 3))));
  for (std::int64_t& amount : amounts) amount = choose.one_of({0, 0, 1, 1, 2, 3, -1});
  if (std::ranges::all_of(amounts, [](std::int64_t amount) { return amount <= 0; })) amounts.front() = 1;
  return amounts;
}

// For every dimension after the batch and the channels.
Operand draw_borders(Chooser& choose, const Operands& in) {
  Ints amounts;
  for (std::size_t dim = in.rank(); dim-- > 2;) {
    for (int side = 0; side < 2; ++side)
      amounts.push_back(choose.integer(0, std::min<std::int64_t>(in.shape()[dim] - 1, 3)));
  }
  return amounts;
}

Rule bordered(Ranks ranks, std::int64_t (*most)(std::int64_t)) {
  return rule({nonempty(kFloats, ranks), drawn_by(draw_borders)}, [=](const Operands& in) {
    require(in.integers(1).size() == 2 * (in.rank() - 2));
    return rearranged(in, padded_shape(in, 0, most));
  });
}

Rule constant_padding() {
  return rule({nonempty(kReal, {1}), drawn_by(draw_margins), maybe(element(Domain::modest))},
              [](const Operands& in) { return fresh(in.dtype(), padded_shape(in, -1, without_limit)); });
}

}  // namespace

void add_shaping(Table& table) {
  const Parameter offset = integer(-2, 2);
  const Parameter shift = any_of(integer(-3, 3), count());
  const Parameter end = one_of({0, -1});
  const Parameter repeats = drawn_by(draw_repeats);
  add(table, {Family::shaping, Rounding::none, kPromotes},
      {
          {"cat", "torch.cat([{0}, {2}], {1})", copy({1}, {dim(), neighbour()}, cat), kOut},
          {"cat.three", "torch.cat([{0}, {2}, {3}], {1})", copy({1}, {dim(), neighbour(), neighbour()}, cat)},
          {"cat.list", "torch.cat({0}, {1})", rule({tensor_list(), end}, cat)},
          {"stack", "torch.stack([{0}, {2}], {1})", copy({0, 4}, {dim(1), peer()}, stack), kOut},
          {"stack.list", "torch.stack({0}, {1})", rule({tensor_list(), end}, stack)},
          {"vstack", "torch.vstack([{0}, {1}])", joined_along(2, 0)},
          {"hstack", "torch.hstack([{0}, {1}])", joined_along(2, 1)},
          {"column_stack", "torch.column_stack([{0}, {1}])", joined_along(2, 1)},
          {"dstack", "torch.dstack([{0}, {1}])", joined_along(3, 2)},
          {"roll", "torch.roll({0}, {2}, dims={1})", copy({1}, {maybe(dim(), 0.8), shift}, rolled), kMethod},
      });
  add(table, {Family::shaping, Rounding::none},
      {
          {"flip", "torch.flip({0}, {1})", copy({1}, {dims()}, flipped), kMethod},
          {"fliplr", "torch.fliplr({0})", copy({2}, {}, permutation), kMethod},
          {"flipud", "torch.flipud({0})", copy({1}, {}, permutation), kMethod},
          {"rot90", "torch.rot90({0}, {1})", copy({2}, {integer(-1, 4)}, rotated), kMethod},
          {"repeat", "{0}.repeat({1})", copy({0, 4}, {repeats}, tiled)},
          {"tile", "torch.tile({0}, {1})", copy({0, 4}, {repeats}, tiled), kMethod},
          {"repeat_interleave", "torch.repeat_interleave({0}, {2}, dim={1})",
           copy({1}, {maybe(dim(), 0.7), integer(1, 3)}, interleaved), kMethod},
          {"tril", "torch.tril({0}, {1})", copy({2}, {offset}, same_elements), kEvery},
          {"triu", "torch.triu({0}, {1})", copy({2}, {offset}, same_elements), kEvery},
          {"diag", "torch.diag({0}, {1})", copy({1, 2}, {offset}, diag), kMethod},
          {"diag_embed", "torch.diag_embed({0}, {1})", copy({1, 4}, {offset}, embedded_diagonal), kMethod},
          {"diagflat", "torch.diagflat({0}, {1})", copy({0, 2}, {offset}, flat_diagonal), kMethod},
          {"block_diag", "torch.block_diag({0}, {1})", copy({2, 2}, {shaped(any_matrix)}, block_diagonal)},
          {"narrow_copy", "torch.narrow_copy({0}, {1}, 0, {2})",
           forward_only(copy({1}, {dim(), integer_up_to(1, chosen_size)}, narrowed_copy))},
          {"pixel_shuffle", "F.pixel_shuffle({0}, 2)", rule({shuffleable()}, pixels_shuffled)},
          {"pixel_unshuffle", "F.pixel_unshuffle({0}, 2)", rule({shuffleable()}, pixels_unshuffled)},
          {"channel_shuffle", "F.channel_shuffle({0}, 2)", rule({shuffleable()}, channels_shuffled)},
      });
  add(table, {Family::padding, Rounding::none},
      {
          {"constant_pad", "F.pad({0}, {1}, value={2})", constant_padding()},
          {"reflection_pad1d", "F.pad({0}, {1}, mode=\"reflect\")", bordered({3, 3}, below_size), kWidens},
          {"reflection_pad2d", "F.pad({0}, {1}, mode=\"reflect\")", bordered({4, 4}, below_size), kWidens},
          {"reflection_pad3d", "F.pad({0}, {1}, mode=\"reflect\")", bordered({5, 5}, below_size)},
          {"replication_pad1d", "F.pad({0}, {1}, mode=\"replicate\")", bordered({3, 3}, without_limit), kWidens},
          {"replication_pad2d", "F.pad({0}, {1}, mode=\"replicate\")", bordered({4, 4}, without_limit), kWidens},
          {"replication_pad3d", "F.pad({0}, {1}, mode=\"replicate\")", bordered({5, 5}, without_limit), kWidens},
          {"circular_pad", "F.pad({0}, {1}, mode=\"circular\")", bordered({3, 5}, up_to_size)},
      });
}

}  // namespace stalemate::operators
