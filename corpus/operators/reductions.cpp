// Reductions and scans. A reduction's operands are the tensor, then `dim` and `keepdim`, then any others.
#include <utility>

#include "corpus/operators/table.hpp"

namespace stalemate::operators {
namespace {

Tensor reduced(const Operands& in, DType dtype, const Bounds& bounds = {}) {
  const std::vector<bool> named = dims_named(in, 1);
  const bool keep = in.flag(2);
  Ints shape;
  for (std::size_t dim = 0; dim < in.rank(); ++dim) {
    if (!named[dim] || keep) shape.push_back(named[dim] ? 1 : in.shape()[dim]);
  }
  return is_contiguous(in.tensor()) ? packed(dtype, std::move(shape), bounds) : fresh(dtype, std::move(shape), bounds);
}

// A `dtype=` argument that loses no kind of information: a float never becomes an integer, nor a complex number real.
Parameter accumulator(DTypeSet dtypes) {
  const auto allowed = [dtypes](const Operands& in) {
    if (kComplex.contains(in.dtype())) return kComplex;
    return dtypes & (kFloats.contains(in.dtype()) ? kFloats : kRealNumbers);
  };
  return maybe({[=](Chooser& choose, const Operands& in) { return dtype(allowed(in)).draw(choose, in); },
                [=](const Value& value, const Operands& in) {
                  return std::holds_alternative<DType>(value) && allowed(in).contains(std::get<DType>(value));
                }},
               0.3);
}

// The last operand is `dtype=`. Without it, integers are accumulated in int64.
DType accumulated(const Operands& in) {
  return in.dtype_or(in.all().size() - 1, kIntegral.contains(in.dtype()) ? DType::int64 : in.dtype());
}

Rule total(DTypeSet dtypes, Parameter over) {
  return rule({tensor(dtypes, {1}), std::move(over), flag(), accumulator(dtypes)},
              [](const Operands& in) { return reduced(in, accumulated(in)); });
}

Rule grand_total(DTypeSet dtypes) {
  return rule({any_size(dtypes), accumulator(dtypes)}, [](const Operands& in) { return fresh(accumulated(in), {}); });
}

Value extreme(const Operands& in) { return reduced(in, in.dtype(), repeated(bounds_of(in[0]))); }
Value same_dtype(const Operands& in) { return reduced(in, in.dtype()); }
Value real_dtype(const Operands& in) { return reduced(in, real_part(in.dtype())); }
Value counted(const Operands& in) { return reduced(in, DType::int64, index_below(kMostElements + 1)); }
Value truth(const Operands& in) { return reduced(in, in.dtype() == DType::uint8 ? DType::uint8 : DType::boolean); }

Value position(const Operands& in) {
  return reduced(in, DType::int64, index_below(in.absent(1) ? numel(in.shape()) : in.size_along(1)));
}

Rule along(DTypeSet dtypes, Parameter over, Result result) {
  return rule({nonempty(dtypes, {1}), std::move(over), flag()}, std::move(result));
}

Rule overall(DTypeSet dtypes, Result result) { return rule({nonempty(dtypes)}, std::move(result)); }

// The first of tied extremes wins, as documented. Where a NaN ranks is left open, so the elements are finite.
Rule position_along(DTypeSet dtypes) { return rule({nonempty(dtypes, {1}, Domain::modest), dim(), flag()}, position); }
Rule position_overall() { return rule({nonempty(kRealNumbers, {}, Domain::modest)}, position); }

Parameter correction() { return maybe(one_of({0, 1, 2, 0.5})); }
Rule spread() { return rule({nonempty(kFloats, {1}), axes(), flag(), correction()}, same_dtype); }
Rule overall_spread() {
  return rule({nonempty(kFloats), correction()}, [](const Operands& in) { return fresh(in.dtype(), {}); });
}

Rule norm() {
  const double infinity = std::numeric_limits<double>::infinity();
  return rule({nonempty(kInexact, {1}), axes(), flag(), one_of({0, 1, 2, 2, 2, 3, 0.5, infinity, -infinity})},
              real_dtype);
}

Value single(const Operands& in) { return fresh(in.dtype(), {}); }

Value trace(const Operands& in) { return fresh(kIntegers.contains(in.dtype()) ? DType::int64 : in.dtype(), {}); }

Value integrated(const Operands& in) { return fresh(in.dtype(), without_dim(in.shape(), in.dim(1))); }

Rule running_total() {
  return rule({tensor(kAnyDType, {1}), dim(), accumulator(kAnyDType)},
              [](const Operands& in) { return fresh(accumulated(in), in.shape()); });
}

Rule scan(DTypeSet dtypes, Result result) { return rule({nonempty(dtypes, {1}), dim()}, std::move(result)); }

Value running_position(const Operands& in) { return fresh(DType::int64, in.shape(), index_below(in.size_along(1))); }

Rule running_positions() { return rule({distinct(kRealNumbers), dim()}, running_position); }

Value differences(const Operands& in) {
  const std::int64_t size = in.size_along(1) - in.integer_or(2, 1);
  require(size >= 0);
  return fresh(in.dtype(), with_size(in.shape(), in.dim(1), size));
}

}  // namespace

void add_reductions(Table& table) {
  add(table, {Family::reduction, Rounding::arithmetic},
      {
          {"sum", "torch.sum({0}, dim={1}, keepdim={2}, dtype={3})", total(kAnyDType, axes()), kMethodOut},
          {"sum.all", "torch.sum({0}, dtype={1})", grand_total(kAnyDType), kMethod},
          {"nansum", "torch.nansum({0}, dim={1}, keepdim={2}, dtype={3})", total(kReal, axes()), kMethod},
          {"prod", "torch.prod({0}, dim={1}, keepdim={2}, dtype={3})", total(kReal, dim()), kMethod | kWidens},
          {"prod.all", "torch.prod({0}, dtype={1})", grand_total(kReal), kMethod | kWidens},
          {"trace", "torch.trace({0})", rule({tensor(kNumbers - kHalves, {2, 2})}, trace), kMethod | kWidens},
          {"trapezoid", "torch.trapezoid({0}, dim={1})", scan(kFloats, integrated)},
      });
  add(table, {Family::reduction, Rounding::approximate},
      {
          {"mean", "torch.mean({0}, dim={1}, keepdim={2}, dtype={3})", total(kInexact, axes()), kMethodOut},
          {"mean.all", "torch.mean({0}, dtype={1})", grand_total(kInexact), kMethod},
          {"nanmean", "torch.nanmean({0}, dim={1}, keepdim={2})", along(kFloats, axes(), same_dtype), kMethod},
          {"var", "torch.var({0}, dim={1}, keepdim={2}, correction={3})", spread(), kMethodOut},
          {"var.all", "torch.var({0}, correction={1})", overall_spread(), kMethod},
          {"std", "torch.std({0}, dim={1}, keepdim={2}, correction={3})", spread(), kMethodOut},
          {"std.all", "torch.std({0}, correction={1})", overall_spread(), kMethod},
          {"var_mean.var", "torch.var_mean({0}, dim={1}, keepdim={2}, correction={3})[0]", spread()},
          {"var_mean.mean", "torch.var_mean({0}, dim={1}, keepdim={2}, correction={3})[1]", spread()},
          {"std_mean", "torch.std_mean({0}, dim={1}, keepdim={2}, correction={3})[0]", spread()},
          {"logsumexp", "torch.logsumexp({0}, dim={1}, keepdim={2})", along(kFloats, axes(), same_dtype), kMethodOut},
          {"vector_norm", "torch.linalg.vector_norm({0}, ord={3}, dim={1}, keepdim={2})", norm()},
          {"norm", "torch.norm({0}, p={3}, dim={1}, keepdim={2})", norm(), kMethod},
          {"dist", "torch.dist({0}, {1}, {2})", rule({nonempty(kFloats), broadcast_peer(), integer(1, 3)}, single),
           kMethod},
      });
  add(table, {Family::reduction, Rounding::none},
      {
          {"amax", "torch.amax({0}, dim={1}, keepdim={2})", along(kReal, axes(), extreme), kMethodOut},
          {"amin", "torch.amin({0}, dim={1}, keepdim={2})", along(kReal, axes(), extreme), kMethodOut},
          {"aminmax.min", "torch.aminmax({0}, dim={1}, keepdim={2}).min", forward_only(along(kReal, dim(), extreme))},
          {"aminmax.max", "torch.aminmax({0}).max", forward_only(overall(kReal, extreme))},
          {"max", "torch.max({0})", overall(kReal, extreme), kMethod},
          {"max.values", "torch.max({0}, dim={1}, keepdim={2}).values", along(kReal, dim(), extreme)},
          {"max.indices", "torch.max({0}, dim={1}, keepdim={2}).indices", position_along(kReal)},
          {"min", "torch.min({0})", overall(kReal, extreme), kMethod},
          {"min.values", "torch.min({0}, dim={1}, keepdim={2}).values", along(kReal, dim(), extreme)},
          {"min.indices", "torch.min({0}, dim={1}, keepdim={2}).indices", position_along(kReal)},
          {"argmax", "torch.argmax({0}, dim={1}, keepdim={2})", position_along(kRealNumbers), kMethod},
          {"argmax.all", "torch.argmax({0})", position_overall(), kMethod},
          {"argmin", "torch.argmin({0}, dim={1}, keepdim={2})", position_along(kRealNumbers), kMethod},
          {"argmin.all", "torch.argmin({0})", position_overall(), kMethod},
          {"all", "torch.all({0}, dim={1}, keepdim={2})", along(kReal, axes(), truth), kMethod},
          {"all.all", "torch.all({0})", rule({any_size(kReal)}, truth), kMethod},
          {"any", "torch.any({0}, dim={1}, keepdim={2})", along(kReal, axes(), truth), kMethod},
          {"any.all", "torch.any({0})", rule({any_size(kReal)}, truth), kMethod},
          {"count_nonzero", "torch.count_nonzero({0}, dim={1})", rule({tensor(kAnyDType), maybe(axes())}, counted),
           kMethod},
      });
  add(table, {Family::scan, Rounding::arithmetic},
      {
          {"cumsum", "torch.cumsum({0}, {1}, dtype={2})", running_total(), kEvery},
          {"cumprod", "torch.cumprod({0}, {1}, dtype={2})", running_total(), kMethodOut},
          {"diff", "torch.diff({0}, n={2}, dim={1})",
           rule({nonempty(kAnyDType, {1}), dim(), maybe(integer(1, 2))}, differences), kMethod},
      });
  add(table, {Family::scan, Rounding::none},
      {
          {"cummax.values", "torch.cummax({0}, {1}).values", scan(kReal, same_elements)},
          {"cummax.indices", "torch.cummax({0}, {1}).indices", running_positions()},
          {"cummin.values", "torch.cummin({0}, {1}).values", scan(kReal, same_elements)},
          {"cummin.indices", "torch.cummin({0}, {1}).indices", running_positions()},
      });
  add(table, {Family::scan, Rounding::approximate},
      {
          {"logcumsumexp", "torch.logcumsumexp({0}, {1})", scan(kFloats, same_type), kMethod},
      });
}

}  // namespace stalemate::operators
