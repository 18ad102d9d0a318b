// Normalisations, softmax and attention.
#include <utility>

#include "corpus/operators/table.hpp"

namespace stalemate::operators {
namespace {

Value softmax(const Operands& in) { return fresh(in.dtype_or(2, in.dtype()), in.shape()); }

Rule softmax_rule() { return rule({tensor(kFloats, {1}), dim(), maybe(dtype(kFloats), 0.25)}, softmax); }

Parameter epsilon() { return maybe(one_of({1e-5, 1e-3, 0.5})); }
Parameter per_feature() {
  return maybe(shaped([](const Operands& in) { return Ints{in.size(-1)}; }));
}

Rule layer_norm() { return rule({nonempty(kFloats, {1}), per_feature(), per_feature(), epsilon()}, same_type); }

// The default epsilon is that of the dtype, which would make a wider run another function.
Rule rms_norm() { return rule({nonempty(kFloats, {1}), per_feature(), one_of({1e-5, 0.5})}, same_type); }

Operand draw_groups(Chooser& choose, const Operands& in) {
  return choose.one_of<std::int64_t>({1, in.size(1), in.size(1) % 2 == 0 ? 2 : 1});
}

Rule group_norm() {
  return rule({nonempty(kFloats, {2}), drawn_by(draw_groups), per_channel(), per_channel()}, [](const Operands& in) {
    require(can_group_normalize(in, 0));
    require(in.integer(1) > 0 && in.size(1) % in.integer(1) == 0 && numel(in.shape()) > in.integer(1));
    return same_type(in);
  });
}

// Statistics of a single value are refused.
Value across_batch(const Operands& in) {
  require(numel(in.shape()) > in.size(1));
  return same_type(in);
}

Value across_space(const Operands& in) {
  require(numel(after(in.shape(), 2)) > 1);
  return same_type(in);
}

Rule from_own_statistics(int least_rank, Result result) {
  return rule({nonempty(kFloats, {least_rank}), maybe(per_channel()), maybe(per_channel())}, std::move(result));
}

Rule from_given_statistics() {
  return rule({nonempty(kFloats, {2}), constant(per_channel()), constant(per_channel(Domain::positive)),
               maybe(per_channel()), maybe(per_channel())},
              same_type);
}

Ints keys(const Operands& in) { return with_size(in.shape(), in.rank() - 2, kAnySize); }
Ints scores(const Operands& in) { return {in.size(-2), in.size(-2, 1)}; }
Wanted bool_scores(const Operands& in) { return {.dtypes = kBool, .shape = scores(in)}; }

Rule attention(Parameter option) {
  return rule({nonempty(kFloats, {3, 4}), any_of(shaped(keys), peer()), shaped(second_shape), std::move(option),
               maybe(one_of({0.125, 0.5, 1.0}))},
              [](const Operands& in) {
                limit_work(with_size(in.shape(), in.rank() - 1, in.size(-2, 1)), in.size(-1));
                return same_type(in);
              });
}

}  // namespace

void add_normalizations(Table& table) {
  const Parameter order = one_of({1.0, 2.0, 3.0});
  add(table, {Family::normalization, Rounding::approximate},
      {
          {"softmax", "torch.softmax({0}, {1}, dtype={2})", softmax_rule(), kMethod},
          {"log_softmax", "torch.log_softmax({0}, {1}, dtype={2})", softmax_rule(), kMethod},
          {"softmin", "F.softmin({0}, {1}, dtype={2})", softmax_rule()},
          {"layer_norm", "F.layer_norm({0}, {0}.shape[-1:], weight={1}, bias={2}, eps={3})", layer_norm()},
          {"layer_norm.plane", "F.layer_norm({0}, {0}.shape[-2:])", rule({nonempty(kFloats, {2})}, same_type)},
          {"rms_norm", "F.rms_norm({0}, {0}.shape[-1:], weight={1}, eps={2})", rms_norm()},
          {"group_norm", "F.group_norm({0}, {1}, {2}, {3})", group_norm()},
          {"batch_norm", "F.batch_norm({0}, {1}, {2}, weight={3}, bias={4})", from_given_statistics()},
          {"batch_norm.training", "F.batch_norm({0}, None, None, {1}, {2}, True)",
           from_own_statistics(2, across_batch)},
          {"instance_norm", "F.instance_norm({0}, weight={1}, bias={2})", from_own_statistics(3, across_space)},
          {"normalize", "F.normalize({0}, {2}, {1})", rule({nonempty(kFloats, {1}), dim(), order}, same_type)},
          {"renorm", "torch.renorm({0}, {2}, {1}, 1.5)", rule({nonempty(kWideFloats, {2}), dim(), order}, same_type),
           kMethod},
          {"local_response_norm", "F.local_response_norm({0}, {1})",
           rule({nonempty(kFloats, {3, 3}), integer(1, 3)}, same_type)},
      });
  add(table, {Family::attention, Rounding::approximate, kLowers},
      {
          {"sdpa", "F.scaled_dot_product_attention({0}, {1}, {2}, is_causal={3}, scale={4})", attention(flag())},
          {"sdpa.mask", "F.scaled_dot_product_attention({0}, {1}, {2}, {3}, scale={4})",
           attention(dependent(bool_scores))},
          {"sdpa.bias", "F.scaled_dot_product_attention({0}, {1}, {2}, {3}, scale={4})", attention(shaped(scores))},
      });
}

}  // namespace stalemate::operators
