// Sequences of operators in the shapes that Inductor's passes look for, and near misses that they must not mistake
// for them.
#include <array>
#include <utility>

#include "corpus/operators/aliases.hpp"
#include "corpus/operators/elementwise.hpp"
#include "corpus/operators/table.hpp"

namespace stalemate::operators {
namespace {

// Attention written out. Query, key and value share a shape, mostly with as many heads as positions, so that a wrong
// permutation still fits.
Ints heads_shape(Chooser& choose) {
  const std::int64_t heads = choose.integer(2, 4);
  const std::int64_t length = choose.chance(0.7) ? heads : choose.integer(2, 8);
  return {choose.integer(1, 3), heads, length, choose.chance(0.3) ? heads : choose.one_of({4, 8, 16})};
}

Parameter heads() { return made_to_fit(nonempty(kFloats, {4, 4}), kFloats, heads_shape, Domain::modest); }
Parameter scale() { return one_of({0.125, 0.25, 0.5, 1.0, 2.0, 8.0}); }

Ints permuted_shape(const Ints& shape, const Ints& order) {
  Ints result;
  for (const std::int64_t dim : order) result.push_back(shape[static_cast<std::size_t>(dim)]);
  return result;
}

Ints multiplied(const Ints& left, const Ints& right) {
  require(left[3] == right[2]);
  const Ints shape = joined(broadcast(leading(left, 2), leading(right, 2)), {left[2], right[3]});
  limit_work(shape, left[3]);
  return shape;
}

Value attended(const Operands& in) {
  limit_work(with_size(in.shape(), in.rank() - 1, in.size(-2)), in.size(-1));
  return same_type(in);
}

Rule written_out_attention(Parameters options = {}) {
  options.insert(options.begin(), {heads(), peer(Domain::modest), peer(Domain::modest), scale()});
  return rule(std::move(options), attended);
}

Ints square_scores(const Operands& in) { return {in.size(-2), in.size(-2)}; }
Wanted score_mask(const Operands& in) { return {.dtypes = kBool, .shape = square_scores(in)}; }

// Operands 4, 5 and 6 order the dimensions of the query, the key and the value.
Value attended_in_order(const Operands& in) {
  const auto operand = [&](std::size_t index) { return permuted_shape(in.shape(), in.integers(index)); };
  return fresh(in.dtype(), multiplied(multiplied(operand(4), operand(5)), operand(6)));
}

Rule permuted_attention() {
  const Parameter split = one_of({Ints{0, 2, 1, 3}, Ints{0, 2, 1, 3}, Ints{0, 2, 1, 3}, Ints{0, 1, 2, 3}});
  const Parameter key = one_of({Ints{0, 2, 3, 1}, Ints{0, 2, 3, 1}, Ints{0, 1, 3, 2}, Ints{0, 2, 1, 3}});
  return rule({heads(), peer(Domain::modest), peer(Domain::modest), scale(), split, key, split}, attended_in_order);
}

Rule transposed_attention() {
  const Parameter key = one_of({Ints{0, 2, 3, 1}, Ints{0, 2, 3, 1}, Ints{0, 1, 3, 2}});
  return rule({heads(), peer(Domain::modest), peer(Domain::modest), scale(), key}, [](const Operands& in) {
    const Ints split = permuted_shape(in.shape(), {0, 2, 1, 3});
    return fresh(in.dtype(), multiplied(multiplied(split, permuted_shape(in.shape(), in.integers(4))), split));
  });
}

Rule batched_attention() { return rule({nonempty(kFloats, {3, 3}), peer(), peer()}, attended); }

Ints matrix_bias(const Operands& in) { return {in.size(1, 1)}; }
Ints weight_bias(const Operands& in) { return {in.size(0, 1)}; }
Ints product_shape(const Operands& in) { return {in.size(0), in.size(1, 1)}; }

Tensor projected(const Operands& in, DType dtype, std::int64_t width) {
  Ints shape = with_size(in.shape(), in.rank() - 1, width);
  limit_work(shape, in.size(-1));
  return fresh(dtype, std::move(shape));
}

Rule products(Parameters options) {
  options.insert(options.begin(), {nonempty(kFloats, {2, 2}), shaped(right_matrix)});
  return rule(std::move(options), [](const Operands& in) { return projected(in, in.dtype(), in.size(1, 1)); });
}

// Autocast lowers the product and leaves alone what is added to it.
Rule product_plus(ShapeOf addend) {
  return rule({nonempty(kFloats, {2, 2}), shaped(right_matrix), shaped(addend)}, [](const Operands& in) {
    return projected(in, promote(lowered(in.dtype(), in.modes()), in.dtype()), in.size(1, 1));
  });
}

Rule transposed_product() {
  return rule({nonempty(kFloats, {2, 3}), shaped(linear_weight)},
              [](const Operands& in) { return projected(in, in.dtype(), in.size(0, 1)); });
}

Rule linear() {
  return rule({nonempty(kFloats, {2, 3}), shaped(linear_weight), shaped(weight_bias)},
              [](const Operands& in) { return projected(in, in.dtype(), in.size(0, 1)); });
}

Ints channel_filters(const Operands& in) { return {in.size(1), in.size(1), 3, 3}; }

Rule convolution_idiom(Parameters options) {
  options.insert(options.begin(), {nonempty(kFloats, {4, 4}), shaped(channel_filters)});
  return rule(std::move(options), [](const Operands& in) {
    limit_work(in.shape(), 9 * in.size(1));
    return same_type(in);
  });
}

Rule on_floats(Parameters options = {}) {
  options.insert(options.begin(), nonempty(kFloats, {1}));
  return rule(std::move(options), same_type);
}

Ints features(const Operands& in) { return {in.size(-1)}; }

Rule neutral(std::vector<Operand> constants, DTypeSet dtypes, Output output = Output::common) {
  return rule({any_size(dtypes), one_of(std::move(constants))},
              [=](const Operands& in) { return elementwise(in, 2, dtypes, output); });
}

Value promoted_with_constant(const Operands& in) {
  const std::array<Value, 2> operands = {in[0], fresh(in.get<DType>(1), in.shape())};
  return fresh(result_type(operands, in.modes()), in.shape());
}

Rule with_constant() { return rule({tensor(kReal), dtype(kReal)}, promoted_with_constant); }

// A cast to the tensor's own dtype returns the tensor.
Value cast_twice(const Operands& in) {
  const DType last = in.dtype_or(2, in.dtype());
  if (in.get<DType>(1) == in.dtype() && last == in.dtype()) return in.tensor();
  return fresh(last, in.shape());
}

Value same_view(const Operands& in) { return view_of(in.tensor(), in.shape(), in.tensor().strides, in.modes()); }

Value reshaped_twice(const Operands& in) {
  return reshaped(reshaped(in.tensor(), {numel(in.shape())}, in.modes()), in.shape(), in.modes());
}

Rule pieces(Parameters options, Result result = same_elements) {
  options.insert(options.begin(), {nonempty(kAnyDType, {1}), short_dim()});
  return rule(std::move(options), std::move(result));
}

Value doubled_less_one(const Operands& in) {
  return fresh(in.dtype(), with_size(in.shape(), in.dim(1), (2 * chosen_size(in)) - 1));
}

Value doubled(const Operands& in) { return fresh(in.dtype(), with_size(in.shape(), in.dim(1), 2 * chosen_size(in))); }

Rule constant_scan() {
  const Parameter shape = drawn_by([](Chooser& choose, const Operands&) -> Operand { return choose.shape(1, 3); });
  return rule({shape, one_of({1, 2, 0.5, true}), maybe(dtype(kReal)), one_of({0, -1}), maybe(dtype(kRealNumbers))},
              [](const Operands& in) {
                const DType filled = in.dtype_or(2, result_type(in.all().subspan(1, 1), in.modes()));
                const DType result = in.dtype_or(4, kIntegral.contains(filled) ? DType::int64 : filled);
                require(!in.integers(0).empty() && is_sized(in.integers(0)));
                return fresh(result, in.integers(0));
              });
}

void add_attention(Table& table) {
  add(table, {Family::idiom, Rounding::approximate, kLowers},
      {
          {"attention.divided", "({0} @ {1}.transpose(-2, -1) / {3}).softmax(-1) @ {2}", written_out_attention()},
          {"attention.multiplied", "({0} @ {1}.transpose(-2, -1) * {3}).softmax(-1) @ {2}", written_out_attention()},
          {"attention.scaled_query", "(({0} / {3}) @ {1}.transpose(-2, -1)).softmax(-1) @ {2}",
           written_out_attention()},
          {"attention.any_dim", "({0} @ {1}.transpose(-2, -1) / {3}).softmax({4}) @ {2}",
           written_out_attention({one_of({-1, -2, 1, 3})})},
          {"attention.biased", "({0} @ {1}.transpose(-2, -1) / {3} + {4}).softmax(-1) @ {2}",
           written_out_attention({shaped(square_scores)})},
          {"attention.masked", "({0} @ {1}.mT / {3}).masked_fill({4}, -1e4).softmax(-1) @ {2}",
           written_out_attention({dependent(score_mask)})},
          {"attention.dropout", "F.dropout(({0} @ {1}.mT / {3}).softmax(-1), 0.0) @ {2}", written_out_attention()},
          {"attention.permuted", "({0}.permute({4}) @ {1}.permute({5}) / {3}).softmax(-1) @ {2}.permute({6})",
           permuted_attention()},
          {"attention.transposed", "({0}.transpose(1, 2) @ {1}.permute({4}) * {3}).softmax(-1) @ {2}.transpose(1, 2)",
           transposed_attention()},
          {"attention.batched", "torch.bmm(torch.bmm({0}, {1}.transpose(1, 2)).softmax(-1), {2})", batched_attention()},
      });
}

void add_fusions(Table& table) {
  const Parameter bias = shaped(matrix_bias);
  const Parameters statistics = {constant(per_channel()), constant(per_channel(Domain::positive))};
  add(table, {Family::idiom, Rounding::arithmetic},
      {
          {"mm_add.bias", "{0} @ {1} + {2}", product_plus(matrix_bias)},
          {"mm_add.matrix", "{2} + torch.mm({0}, {1})", product_plus(product_shape)},
          {"mm_transposed", "{0} @ {1}.t()", transposed_product(), kLowers},
          {"mm_plus_mm", "{0} @ {1} + {2} @ {3}", products({peer(), shaped(second_shape)}), kLowers},
          {"addmm_activation.relu", "torch.addmm({2}, {0}, {1}).relu()", products({bias}), kLowers},
          {"linear_activation.relu", "F.linear({0}, {1}, {2}).relu()", linear(), kLowers},
          {"conv_activation.relu", "F.conv2d({0}, {1}, {2}, padding=1).relu()",
           convolution_idiom({maybe(per_channel())}), kLowers},
          {"conv_residual", "(F.conv2d({0}, {1}, padding=1) + {0}).relu()", without_autocast(convolution_idiom({}))},
          {"multiply_add", "{0} * {1} + {2}", on_floats({broadcast_peer(), broadcast_peer()})},
          {"constant_cumsum", "torch.full({0}, {1}, dtype={2}).cumsum({3}, dtype={4})", constant_scan()},
      });
  add(table, {Family::idiom, Rounding::approximate},
      {
          {"addmm_activation.gelu", "F.gelu(torch.addmm({2}, {0}, {1}))", products({bias}), kLowers},
          {"linear_activation.gelu", "F.gelu(F.linear({0}, {1}, {2}))", linear(), kLowers},
          {"linear_activation.silu", "F.silu(F.linear({0}, {1}, {2}))", linear(), kLowers},
          {"linear_activation.tanh", "F.linear({0}, {1}, {2}).tanh()", linear(), kLowers},
          {"conv_activation.hardswish", "F.hardswish(F.conv2d({0}, {1}, padding=1))", convolution_idiom({}), kLowers},
          {"conv_batch_norm", "F.batch_norm(F.conv2d({0}, {1}, padding=1), {2}, {3})",
           without_autocast(convolution_idiom(statistics))},
          {"manual_softmax", "{0}.exp() / {0}.exp().sum({1}, keepdim=True)", on_floats({dim()})},
          {"manual_softmax.shifted",
           "({0} - {0}.amax({1}, True)).exp() / ({0} - {0}.amax({1}, True)).exp().sum({1}, True)", on_floats({dim()})},
          {"scaled_softmax", "({0} * {2}).softmax({1})", on_floats({dim(), element(Domain::modest)})},
          {"scaled_softmax.divided", "({0} / {2}).softmax({1})", on_floats({dim(), one_of({-2.0, 0.5, 8.0})})},
          {"manual_layer_norm", "({0} - {0}.mean(-1, True)) / ({0}.var(-1, correction=0, keepdim=True) + 1e-3).sqrt()",
           on_floats()},
          {"manual_rms_norm", "{0} * torch.rsqrt({0}.pow(2).mean(-1, True) + 1e-3) * {1}",
           on_floats({shaped(features)})},
          {"manual_gelu", "0.5 * {0} * (1 + torch.erf({0} * 0.7071067811865476))", on_floats()},
          {"manual_gelu.tanh", "0.5 * {0} * (1 + torch.tanh(0.7978845608 * ({0} + 0.044715 * {0} ** 3)))", on_floats()},
          {"manual_silu", "{0} * torch.sigmoid({0})", on_floats()},
          {"gated_silu", "F.silu({0}) * {1}", on_floats({peer()})},
          {"reciprocal_sqrt", "1 / torch.sqrt({0})", on_floats()},
      });
}

void add_no_ops(Table& table) {
  const Parameter any = tensor(kAnyDType, {1});
  const Parameter real = tensor(kReal);
  const Parameter length = integer_up_to(1, chosen_size);
  add(table, {Family::idiom, Rounding::arithmetic},
      {
          {"neutral.times_one", "{0} * {1}", neutral({1, 1.0, true}, kAnyDType)},
          {"neutral.times_zero", "{0} * {1}", neutral({0, 0.0}, kAnyDType)},
          {"neutral.plus_zero", "{0} + {1}", neutral({0, 0.0, false}, kAnyDType)},
          {"neutral.minus_zero", "{0} - {1}", neutral({0, 0.0}, kNumbers)},
          {"neutral.over_one", "{0} / {1}", neutral({1, 1.0}, kAnyDType, Output::floating)},
          {"neutral.power_one", "{0} ** {1}", neutral({1, 1.0}, kNumbers)},
          {"neutral.times_ones", "{0} * torch.ones_like({0}, dtype={1})", with_constant()},
          {"neutral.plus_zeros", "{0} + torch.zeros({0}.shape, dtype={1})", with_constant()},
          {"neutral.minus_itself", "{0} - {0}", unary(kNumbers)},
          {"neutral.negated_twice", "-(-{0})", unary(kNumbers)},
          {"cast_chain", "{0}.to({1}).to({2})", rule({real, dtype(kFloats), dtype(kFloats)}, cast_twice)},
          {"cast_chain.round_trip", "{0}.to({1}).to({0}.dtype)", rule({tensor(kFloats), dtype(kFloats)}, cast_twice)},
          {"cast_chain.integers", "{0}.to({1}).to({2})",
           rule({tensor(kIntegral), dtype(kIntegral), dtype(kReal)}, cast_twice)},
      });
  add(table, {Family::idiom, Rounding::none},
      {
          {"view_chain.transposes", "{0}.transpose(0, -1).transpose(0, -1)", rule({any}, same_view)},
          {"view_chain.reshapes", "{0}.flatten().reshape({0}.shape)", rule({nonempty(kAnyDType, {2})}, reshaped_twice)},
          {"view_chain.squeezes", "{0}.unsqueeze(0).squeeze(0)", rule({any}, same_view)},
          {"view_chain.whole_slice", "{0}[0:]", rule({any}, same_view)},
          {"flip_twice", "{0}.flip({1}).flip({1})", rule({any, dim()}, same_elements)},
          {"copy_into_new", "torch.empty_like({0}).copy_({1})", rule({constant(any), broadcast_peer()}, same_type)},
      });
  add(table, {Family::idiom, Rounding::none, kPromotes},
      {
          {"split_cat", "torch.cat({0}.split({2}, {1}), {1})", pieces({length})},
          {"split_cat.reversed", "torch.cat({0}.split({2}, {1})[::-1], {1})", pieces({length})},
          {"split_cat.chunks", "torch.cat({0}.chunk({2}, {1}), {1})", pieces({integer(1, 4)})},
          {"unbind_stack", "torch.stack({0}.unbind({1}), {1})", pieces({})},
          {"cat_split", "torch.cat([{0}, {2}], {1}).split({0}.shape[{1}], {1})[1].clone()",
           pieces({peer()}, same_type)},
          {"cat_slice", "torch.cat([{0}, {2}], {1}).narrow({1}, 1, 2 * {0}.shape[{1}] - 1)",
           pieces({peer()}, doubled_less_one)},
          {"cat_cat", "torch.cat([torch.cat([{0}], {1}), {2}], {1})", pieces({peer()}, doubled)},
      });
}

}  // namespace

void add_idioms(Table& table) {
  add_attention(table);
  add_fusions(table);
  add_no_ops(table);
}

}  // namespace stalemate::operators
