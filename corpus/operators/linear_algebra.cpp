// Products of matrices and vectors, distances, factorisations and Fourier transforms.
#include <utility>

#include "corpus/operators/table.hpp"

namespace stalemate::operators {
namespace {

Tensor matrix_product(const Operands& in, Ints shape) {
  limit_work(shape, in.size(-1));
  return fresh(in.dtype(), std::move(shape));
}

Rule multiply(DTypeSet dtypes, Ranks ranks, Parameters options, ShapeOf shape) {
  options.insert(options.begin(), tensor(dtypes, ranks));
  return rule(std::move(options), [=](const Operands& in) { return matrix_product(in, shape(in)); });
}

Ints batch(const Operands& in) { return leading(in.shape(), in.rank() - 2); }
Ints all_but_last(const Operands& in) { return leading(in.shape(), in.rank() - 1); }
Ints vector(const Operands& in) { return {in.size(-1)}; }
Ints matrices(const Operands& in) { return joined(batch(in), right_matrix(in)); }
Ints weights(const Operands& in) { return joined(batch(in), linear_weight(in)); }
Ints bias(const Operands& in) { return {in.size(0, 1)}; }
Ints nothing(const Operands& /*in*/) { return {}; }

Ints times_matrix(const Operands& in) { return joined(all_but_last(in), {in.size(-1, 1)}); }
Ints times_weight(const Operands& in) { return joined(all_but_last(in), {in.size(-2, 1)}); }
Ints summed_batch(const Operands& in) { return after(times_matrix(in), 1); }
Ints outer(const Operands& in) { return {in.size(0), in.size(0, 1)}; }

Ints broadcast_product(const Operands& in) {
  if (in.rank(1) == 1) {
    require(in.size(0, 1) == in.size(-1));
    return all_but_last(in);
  }
  require(in.size(-2, 1) == in.size(-1));
  const Ints others = leading(in.shape(1), in.rank(1) - 2);
  if (in.rank() == 1) return joined(others, {in.size(-1, 1)});
  return joined(broadcast(batch(in), others), {in.size(-2), in.size(-1, 1)});
}

Parameter factor() {
  const Parameter batched =
      shaped([](const Operands& in) { return in.rank() > 2 ? matrices(in) : joined({2}, right_matrix(in)); });
  const Parameter accepted =
      dependent([](const Operands& in) { return Wanted{.dtypes = {in.dtype()}, .min_rank = 1}; });
  return {any_of(batched, any_of(shaped(right_matrix), shaped(vector))).draw, accepted.accepts};
}

// The factors come first, then the tensor that is added, `beta` and `alpha`.
Rule multiply_add(Ranks ranks, ShapeOf second, ShapeOf shape) {
  const Parameter addend =
      dependent([=](const Operands& in) { return Wanted{.dtypes = {in.dtype()}, .broadcasts_with = shape(in)}; });
  const Parameter scale = maybe(element(Domain::modest), 0.4);
  return rule({nonempty(kNumbers, ranks), shaped(second), addend, scale, scale},
              [=](const Operands& in) { return matrix_product(in, shape(in)); });
}

Rule kronecker() {
  return rule({tensor(kNumbers, {1, 1}), shaped([](const Operands&) { return Ints{kAnySmallSize}; })},
              [](const Operands& in) { return fresh(in.dtype(), {in.size(0) * in.size(0, 1)}); });
}

Ints triples(Chooser& choose) { return {choose.size(), 3}; }

Value cross(const Operands& in) {
  require(in.size(-1) == 3);
  return same_type(in);
}

Ints small_square(Chooser& choose) {
  const std::int64_t side = choose.integer(1, 5);
  return choose.chance(0.5) ? Ints{side, side} : Ints{choose.integer(1, 3), side, side};
}

// Larger ones are too badly conditioned to judge.
Rule on_square(ShapeOf shape) {
  return rule({made_to_fit(nonempty(kWideFloats, {2, 3}, Domain::modest), kWideFloats, small_square, Domain::modest)},
              [=](const Operands& in) {
                require(in.size(-1) == in.size(-2) && in.size(-1) <= 8 && within(bounds_of(in[0]), -100, 100));
                return fresh(in.dtype(), shape(in));
              });
}

Rule reduce_last(DTypeSet dtypes) { return multiply(dtypes, {1}, {peer()}, all_but_last); }

Rule transform(DTypeSet dtypes, Result result) {
  return rule({nonempty(dtypes, {1}, Domain::any), dim(), maybe(word({"forward", "backward", "ortho"}))},
              std::move(result));
}

Value spectrum(const Operands& in) { return fresh(complex_of(in.dtype()), in.shape()); }

Value half_spectrum(const Operands& in) {
  return fresh(complex_of(in.dtype()), with_size(in.shape(), in.dim(1), (chosen_size(in) / 2) + 1));
}

}  // namespace

void add_linear_algebra(Table& table) {
  const Rule matmul = multiply(kNumbers, {1}, {factor()}, broadcast_product);
  const Rule batched = multiply(kNumbers, {3, 3}, {shaped(matrices)}, times_matrix);
  const Rule affine = multiply(kFloats, {1}, {shaped(linear_weight), maybe(shaped(bias), 0.7)}, times_weight);
  add(table, {Family::matmul, Rounding::arithmetic, kLowers},
      {
          {"mm", "torch.mm({0}, {1})", multiply(kNumbers, {2, 2}, {shaped(right_matrix)}, times_matrix), kMethodOut},
          {"bmm", "torch.bmm({0}, {1})", batched, kMethodOut},
          {"matmul", "torch.matmul({0}, {1})", matmul, kMethod},
          {"matmul.operator", "{0} @ {1}", matmul},
          {"linear", "F.linear({0}, {1}, bias={2})", affine},
          {"addmm", "torch.addmm({2}, {0}, {1}, beta={3}, alpha={4})", multiply_add({2, 2}, right_matrix, times_matrix),
           kOut},
          {"baddbmm", "torch.baddbmm({2}, {0}, {1}, beta={3}, alpha={4})",
           multiply_add({3, 3}, matrices, times_matrix)},
          {"addbmm", "torch.addbmm({2}, {0}, {1}, beta={3}, alpha={4})", multiply_add({3, 3}, matrices, summed_batch)},
          {"vecdot", "torch.linalg.vecdot({0}, {1})", reduce_last(kInexact)},
      });
  add(table, {Family::matmul, Rounding::arithmetic},
      {
          {"mv", "torch.mv({0}, {1})", multiply(kNumbers, {2, 2}, {shaped(vector)}, all_but_last), kMethod},
          {"addmv", "torch.addmv({2}, {0}, {1}, beta={3}, alpha={4})", multiply_add({2, 2}, vector, all_but_last)},
          {"addr", "torch.addr({2}, {0}, {1}, beta={3}, alpha={4})", multiply_add({1, 1}, any_vector, outer)},
          {"dot", "torch.dot({0}, {1})", multiply(kNumbers, {1, 1}, {peer()}, nothing), kMethod},
          {"vdot", "torch.vdot({0}, {1})", multiply(kNumbers, {1, 1}, {peer()}, nothing), kMethod},
          {"outer", "torch.outer({0}, {1})", multiply(kAnyDType, {1, 1}, {shaped(any_vector)}, outer), kMethodOut},
          {"kron", "torch.kron({0}, {1})", kronecker(), kMethod},
          {"cross", "torch.linalg.cross({0}, {1})",
           rule({made_to_fit(tensor(kNumbers, {1}), kNumbers, triples), peer()}, cross)},
          // Whether autocast reaches these depends on the operators that their sizes lead them to.
          {"einsum", "torch.einsum(\"bij,bjk->bik\", {0}, {1})",
           without_autocast(multiply(kInexact, {3, 3}, {shaped(matrices)}, times_matrix))},
          {"einsum.transposed", "torch.einsum(\"...id,...jd->...ij\", {0}, {1})",
           without_autocast(multiply(kInexact, {2}, {shaped(weights)}, times_weight))},
          {"tensordot", "torch.tensordot({0}, {1}, 1)",
           without_autocast(multiply(kInexact, {1}, {shaped(right_matrix)}, times_matrix))},
          {"inner", "torch.inner({0}, {1})",
           without_autocast(multiply(kInexact, {1}, {shaped(linear_weight)}, times_weight)), kMethod},
      });

  const Parameter order = one_of({1.0, 2.0, 3.0});
  add(table, {Family::matmul, Rounding::approximate},
      {
          {"cdist", "torch.cdist({0}, {1}, {2})", multiply(kWideFloats, {2, 3}, {shaped(weights), order}, times_weight),
           kWidens},
          {"cosine_similarity", "F.cosine_similarity({0}, {1}, -1)", reduce_last(kFloats)},
          {"pairwise_distance", "F.pairwise_distance({0}, {1})", reduce_last(kFloats)},
          {"matrix_power", "torch.linalg.matrix_power({0}, 3)", without_autocast(on_square(same_shape))},
          {"det", "torch.linalg.det({0})", forward_only(on_square(batch))},
          {"svdvals", "torch.linalg.svdvals({0})", forward_only(on_square(all_but_last))},
      });
  add(table, {Family::special, Rounding::approximate, kWidens},
      {
          {"fft", "torch.fft.fft({0}, dim={1}, norm={2})", transform(kWideInexact, spectrum)},
          {"ifft", "torch.fft.ifft({0}, dim={1}, norm={2})", transform(kWideInexact, spectrum)},
          {"rfft", "torch.fft.rfft({0}, dim={1}, norm={2})", transform(kWideFloats, half_spectrum)},
      });
}

}  // namespace stalemate::operators
