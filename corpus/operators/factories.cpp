// Operators that make a tensor from sizes and numbers, or from PyTorch's generator.
#include <cmath>
#include <utility>

#include "corpus/operators/table.hpp"

namespace stalemate::operators {
namespace {

Parameter sizes() {
  return {drawn_by([](Chooser& choose, const Operands&) -> Operand { return choose.shape(0, 4); }).draw,
          [](const Value& value, const Operands&) { return std::holds_alternative<Ints>(value); }};
}

// The operand is a tuple of sizes, or a single one.
Ints shape_at(const Operands& in, std::size_t index) {
  Ints shape = std::holds_alternative<Ints>(in[index]) ? in.integers(index) : Ints{in.integer(index)};
  require(is_sized(shape));
  return shape;
}

// Every factory's last operand is its `dtype=`.
Parameter optional_dtype(DTypeSet dtypes = kAnyDType) { return maybe(dtype(dtypes), 0.4); }
DType dtype_or(const Operands& in, DType fallback) { return in.dtype_or(in.all().size() - 1, fallback); }
DType dtype_or_default(const Operands& in) { return dtype_or(in, in.modes().default_dtype); }

Rule made(Parameter size, const Bounds& bounds, DTypeSet dtypes = kAnyDType) {
  return rule({std::move(size), optional_dtype(dtypes)}, [=](const Operands& in) {
    const DType dtype = dtype_or_default(in);
    return packed(dtype, shape_at(in, 0), stored_as(dtype, bounds));
  });
}

Rule made_like(const Bounds& bounds, DTypeSet dtypes = kAnyDType) {
  return rule({any_size(dtypes), optional_dtype(dtypes)}, [=](const Operands& in) {
    const DType dtype = dtype_or(in, in.dtype());
    return like(in.tensor(), dtype, stored_as(dtype, bounds));
  });
}

Rule made_new(const Bounds& bounds) {
  return rule({tensor(kAnyDType), sizes(), optional_dtype()}, [=](const Operands& in) {
    const DType dtype = dtype_or(in, in.dtype());
    return packed(dtype, shape_at(in, 1), stored_as(dtype, bounds));
  });
}

Parameter fill_number() {
  const Parameter whole = scalar_of(DType::int64);
  return any_of(scalar_of(DType::float64), any_of(whole, any_of(whole, scalar_of(DType::boolean))));
}

// The dtype that a Python number gives a tensor.
DType dtype_of_number(const Operands& in, std::size_t index) {
  return result_type(in.all().subspan(index, 1), in.modes());
}

Tensor holding(const Operands& in, std::size_t index, DType dtype, Ints shape) {
  require(fits(in[index], dtype));
  return packed(dtype, std::move(shape), stored_as(dtype, bounds_of(in[index])));
}

Value full(const Operands& in) { return holding(in, 1, dtype_or(in, dtype_of_number(in, 1)), shape_at(in, 0)); }
Value new_full(const Operands& in) { return holding(in, 2, in.dtype(), shape_at(in, 1)); }
Value wrapped(const Operands& in) { return holding(in, 0, dtype_or(in, dtype_of_number(in, 0)), {}); }
Value scalar_tensor(const Operands& in) { return holding(in, 0, dtype_or_default(in), {}); }
Value full_like(const Operands& in) { return like(in.tensor(), in.dtype(), stored_as(in.dtype(), bounds_of(in[1]))); }

Value listed(const Operands& in) {
  const DType dtype = dtype_or(in, result_type(in.all().first(2), in.modes()));
  require(fits(in[0], dtype) && fits(in[1], dtype));
  return packed(dtype, {2}, stored_as(dtype, either(bounds_of(in[0]), bounds_of(in[1]))));
}

Tensor progression(DType dtype, double start, double stop, double step) {
  const Bounds range = limits_of(dtype);
  require(within({start, stop}, range.low, range.high) && start <= stop);
  Bounds bounds = stored_as(dtype, {start, kIntegers.contains(dtype) && stop > start ? stop - 1 : stop});
  bounds.distinct = kIntegers.contains(dtype);
  return packed(dtype, {static_cast<std::int64_t>(std::ceil((stop - start) / step))}, bounds);
}

Value counting(const Operands& in) {
  return progression(dtype_or(in, DType::int64), 0, static_cast<double>(in.integer(0)), 1);
}

Value stepping(const Operands& in) {
  const DType dtype = dtype_or(in, result_type(in.all().first(3), in.modes()));
  require(kFloats.contains(dtype) || scalar_kind(in[2]) == DType::int64);
  return progression(dtype, in.number(0), in.number(1), in.number(2));
}

Rule spaced() {
  return rule({integer(-3, 1), one_of({1, 2, 2.5, 4}), count(), optional_dtype(kFloats)},
              [](const Operands& in) { return packed(dtype_or_default(in), {in.integer(2)}); });
}

Value identity(const Operands& in) { return packed(dtype_or_default(in), {in.integer(0), in.integer(1)}); }

Rule window() {
  return rule({integer(2, 33), flag(), optional_dtype(kWideFloats)}, [](const Operands& in) {
    require(kWideFloats.contains(dtype_or_default(in)));
    return packed(dtype_or_default(in), {in.integer(0)});
  });
}

Rule triangle() {
  return rule({integer(1, 9)}, [](const Operands& in) {
    const std::int64_t side = in.integer(0);
    return packed(DType::int64, {2, side * (side + 1) / 2}, index_below(side));
  });
}

Value random_integers(const Operands& in) {
  return packed(dtype_or(in, DType::int64), shape_at(in, 0), index_below(in.integer(1)));
}

Value random_integers_like(const Operands& in) { return like(in.tensor(), in.dtype(), index_below(in.integer(1))); }

Value shuffled(const Operands& in) { return progression(DType::int64, 0, static_cast<double>(in.integer(0)), 1); }

Value samples(const Operands& in) {
  return fresh(DType::int64, with_size(in.shape(), in.rank() - 1, in.integer(1)), index_below(in.size(-1)));
}

// Outside training it returns its operand.
Value dropped_out(const Operands& in) { return in.get<bool>(2) ? same_type(in) : in.tensor(); }

Rule dropout(Ranks ranks) {
  return rule({nonempty(kFloats, ranks), one_of({0.25, 0.5}), one_of({true, true, false})}, dropped_out);
}

Rule redrawn(DTypeSet dtypes) { return rule({tensor(dtypes)}, same_type); }

void add_random(Table& table) {
  const Parameter bound = one_of({2, 5, 10, 100});
  const Parameter odds = nonempty(kWideFloats, {1, 2}, Domain::positive);
  add(table, {Family::random, Rounding::approximate, kNoGrad},
      {
          {"rand", "torch.rand({0}, dtype={1})", made(sizes(), {0, 1}, kFloats)},
          {"randn", "torch.randn({0}, dtype={1})", made(sizes(), {}, kFloats)},
          {"rand_like", "torch.rand_like({0}, dtype={1})", made_like({0, 1}, kFloats)},
          {"randn_like", "torch.randn_like({0}, dtype={1})", made_like({}, kFloats)},
          {"randint", "torch.randint(0, {1}, {0}, dtype={2})",
           rule({sizes(), bound, optional_dtype(kIntegers)}, random_integers)},
          {"randint_like", "torch.randint_like({0}, {1})", rule({tensor(kRealNumbers), bound}, random_integers_like)},
          {"randperm", "torch.randperm({0})", rule({count()}, shuffled)},
          {"bernoulli", "torch.bernoulli({0})", forward_only(rule({tensor(kFloats, {}, Domain::unit)}, same_type)),
           kMethod},
          {"multinomial", "torch.multinomial({0}, {1}, True)", rule({odds, integer(1, 4)}, samples), kMethod},
          {"normal", "torch.normal({0}, 0.5)", forward_only(redrawn(kFloats))},
          {"uniform_", "{0}.uniform_(-1, 2)", redrawn(kFloats), kWrites},
          {"normal.in_place", "{0}.normal_()", redrawn(kFloats), kWrites},
          {"exponential_", "{0}.exponential_()", redrawn(kFloats), kWrites},
          {"bernoulli.in_place", "{0}.bernoulli_(0.25)", redrawn(kReal), kWrites},
          {"random_", "{0}.random_(0, 10)", redrawn(kRealNumbers), kWrites},
      });
  add(table, {Family::random, Rounding::approximate},
      {
          {"dropout", "F.dropout({0}, {1}, {2})", dropout({})},
          {"dropout2d", "F.dropout2d({0}, {1}, {2})", dropout({4, 4})},
          {"alpha_dropout", "F.alpha_dropout({0}, {1}, {2})", dropout({})},
      });
}

}  // namespace

void add_factories(Table& table) {
  const Parameter size = any_of(sizes(), count());
  const Parameter any = tensor(kAnyDType);
  const Parameters range = {integer(-4, 3), integer(4, 40), one_of({1, 2, 3, 0.5, 0.25}), optional_dtype(kRealNumbers)};
  add(table, {Family::factory, Rounding::none, kNoGrad},
      {
          {"zeros", "torch.zeros({0}, dtype={1})", made(size, exactly(0))},
          {"ones", "torch.ones({0}, dtype={1})", made(size, exactly(1))},
          {"empty", "torch.empty({0}, dtype={1}).fill_(1)", made(size, exactly(1))},
          {"full", "torch.full({0}, {1}, dtype={2})", rule({sizes(), fill_number(), optional_dtype()}, full)},
          {"full.sized", "torch.full(({0},), {1}, dtype={2})", rule({count(), fill_number(), optional_dtype()}, full)},
          {"zeros_like", "torch.zeros_like({0}, dtype={1})", made_like(exactly(0))},
          {"ones_like", "torch.ones_like({0}, dtype={1})", made_like(exactly(1))},
          {"empty_like", "torch.empty_like({0}, dtype={1}).zero_()", made_like(exactly(0))},
          {"full_like", "torch.full_like({0}, {1})", rule({any_size(kAnyDType), element()}, full_like)},
          {"new_zeros", "{0}.new_zeros({1}, dtype={2})", made_new(exactly(0))},
          {"new_ones", "{0}.new_ones({1}, dtype={2})", made_new(exactly(1))},
          {"new_empty", "{0}.new_empty({1}, dtype={2}).zero_()", made_new(exactly(0))},
          {"new_full", "{0}.new_full({1}, {2})", rule({any, sizes(), element()}, new_full)},
          {"tensor", "torch.tensor({0}, dtype={1})", rule({fill_number(), optional_dtype()}, wrapped)},
          {"tensor.list", "torch.tensor([{0}, {1}], dtype={2})",
           rule({fill_number(), fill_number(), optional_dtype(kFloats)}, listed)},
          {"as_tensor", "torch.as_tensor({0}, dtype={1})", rule({fill_number(), optional_dtype()}, wrapped)},
          {"scalar_tensor", "torch.scalar_tensor({0}, dtype={1})",
           rule({fill_number(), optional_dtype()}, scalar_tensor)},
          {"eye", "torch.eye({0}, {1}, dtype={2})", rule({count(), integer(1, 9), optional_dtype()}, identity)},
          {"tril_indices", "torch.tril_indices({0}, {0})", triangle()},
          {"triu_indices", "torch.triu_indices({0}, {0})", triangle()},
      });
  add(table, {Family::factory, Rounding::arithmetic, kNoGrad},
      {
          {"arange", "torch.arange({0}, dtype={1})", rule({count(), optional_dtype(kRealNumbers)}, counting)},
          {"arange.step", "torch.arange({0}, {1}, {2}, dtype={3})", rule(range, stepping)},
      });
  add(table, {Family::factory, Rounding::approximate, kNoGrad},
      {
          {"linspace", "torch.linspace({0}, {1}, {2}, dtype={3})", spaced()},
          {"logspace", "torch.logspace({0}, {1}, {2}, dtype={3})", spaced()},
          {"hann_window", "torch.hann_window({0}, periodic={1}, dtype={2})", window()},
          {"hamming_window", "torch.hamming_window({0}, periodic={1}, dtype={2})", window()},
      });
  add_random(table);
}

}  // namespace stalemate::operators
