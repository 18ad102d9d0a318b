// Order statistics and searches, and the operators whose result has a size that depends on the data.
#include <utility>

#include "corpus/operators/table.hpp"

namespace stalemate::operators {
namespace {

Rule sorted(Result result) { return rule({tensor(kReal, {1}), dim(), flag()}, std::move(result)); }

Value order(const Operands& in) {
  Bounds bounds = index_below(in.size_along(1));
  bounds.distinct = numel(in.shape()) == in.size_along(1);
  return fresh(DType::int64, in.shape(), bounds);
}

// An unstable selection leaves open which of two tied elements it takes, and so which one gets the gradient.
Tensor selected(const Operands& in, Ints shape) {
  require(!in.recorded() || in.tensor().bounds.distinct);
  return fresh(in.dtype(), std::move(shape), repeated(bounds_of(in[0])));
}

Tensor positions(const Operands& in, Ints shape) {
  return fresh(DType::int64, std::move(shape), index_below(in.size_along(1)));
}

Ints top_shape(const Operands& in) { return with_size(in.shape(), in.dim(1), in.integer(2)); }

Ints picked_shape(const Operands& in) {
  return in.flag(2) ? with_size(in.shape(), in.dim(1), 1) : without_dim(in.shape(), in.dim(1));
}

Rule values(ShapeOf shape, Parameters options) {
  options.insert(options.begin(), {any_of(nonempty(kRealNumbers, {1}), distinct(kRealNumbers)), dim()});
  return rule(std::move(options), [=](const Operands& in) { return selected(in, shape(in)); });
}

Rule places(ShapeOf shape, Parameters options) {
  options.insert(options.begin(), {distinct(kRealNumbers), dim()});
  return rule(std::move(options), [=](const Operands& in) { return positions(in, shape(in)); });
}

Value selected_overall(const Operands& in) { return selected(in, {}); }
Value first_sorted(const Operands& in) { return selected(in, in.shape()); }

Rule quantile() {
  return rule({nonempty(kWideFloats, {1}), dim(), flag(), one_of({0.0, 0.25, 0.5, 0.9, 1.0}),
               maybe(word({"linear", "lower", "higher", "midpoint"}))},
              [](const Operands& in) { return selected(in, picked_shape(in)); });
}

// The rows sort the boundaries themselves. A NaN has no place in that order.
Rule search() {
  return rule({tensor(kRealNumbers, {1}, Domain::modest), shaped(any_vector, Domain::modest), flag(), flag()},
              [](const Operands& in) {
                return fresh(in.flag(3) ? DType::int32 : DType::int64, in.shape(), index_below(in.size(0, 1) + 1));
              });
}

Value histogram(const Operands& in) { return fresh(in.dtype(), {in.integer(1)}); }

Value some_elements(const Operands& in) { return fresh(in.dtype(), {kUnknownSize}, repeated(bounds_of(in[0]))); }
Value some_counts(const Operands& /*in*/) {
  return fresh(DType::int64, {kUnknownSize}, index_below(kMostElements + 1));
}
Value some_rows(const Operands& in) { return fresh(in.dtype(), with_size(in.shape(), 0, kUnknownSize)); }
Value coordinates(const Operands& in) { return fresh(DType::int64, {kUnknownSize, std::ssize(in.shape())}); }
Value inverse(const Operands& in) { return fresh(DType::int64, in.shape(), index_below(numel(in.shape()))); }
Value fixed_coordinates(const Operands& in) { return fresh(DType::int64, {in.integer(1), std::ssize(in.shape())}); }

Rule uniqueness(Result result) { return forward_only(rule({nonempty(kReal, {1}, Domain::modest)}, std::move(result))); }

Ints one_for_each_row(const Operands& in) { return {in.size(0)}; }
Wanted row_mask(const Operands& in) { return {.dtypes = kBool, .shape = one_for_each_row(in)}; }

// Small values keep the results of bincount and repeat_interleave small.
std::int64_t few(const Operands& /*in*/) { return 4; }
std::int64_t some_bins(const Operands& /*in*/) { return 100; }

}  // namespace

void add_sorting(Table& table) {
  const Parameter k = integer_up_to(1, chosen_size);
  const Parameter real = nonempty(kRealNumbers);
  add(table, {Family::sorting, Rounding::none},
      {
          {"sort.values", "torch.sort({0}, dim={1}, descending={2}, stable=True).values", sorted(same_elements)},
          {"sort.indices", "torch.sort({0}, dim={1}, descending={2}, stable=True).indices", sorted(order)},
          {"argsort", "torch.argsort({0}, dim={1}, descending={2}, stable=True)", sorted(order), kMethod},
          {"msort", "torch.msort({0})", rule({tensor(kReal, {1})}, first_sorted), kMethod},
          {"topk.values", "torch.topk({0}, {2}, dim={1}, largest={3}).values", values(top_shape, {k, flag()})},
          {"topk.indices", "torch.topk({0}, {2}, dim={1}, largest={3}).indices", places(top_shape, {k, flag()})},
          {"kthvalue.values", "torch.kthvalue({0}, {3}, {1}, keepdim={2}).values", values(picked_shape, {flag(), k})},
          {"kthvalue.indices", "torch.kthvalue({0}, {3}, {1}, keepdim={2}).indices", places(picked_shape, {flag(), k})},
          {"median", "torch.median({0})", rule({real}, selected_overall), kMethod},
          {"median.values", "torch.median({0}, {1}, keepdim={2}).values", values(picked_shape, {flag()})},
          {"median.indices", "torch.median({0}, {1}, keepdim={2}).indices", places(picked_shape, {flag()})},
          {"nanmedian", "torch.nanmedian({0})", rule({real}, selected_overall), kMethod},
          {"mode", "torch.mode({0}, {1}, keepdim={2}).values", values(picked_shape, {flag()})},
          {"bucketize", "torch.bucketize({0}, {1}.sort().values, right={2}, out_int32={3})", search()},
          {"searchsorted", "torch.searchsorted({1}.sort().values, {0}, right={2}, out_int32={3})", search()},
          {"histc", "torch.histc({0}, {1}, -4, 4)",
           forward_only(rule({tensor(kWideFloats), one_of({1, 4, 8})}, histogram))},
          {"nonzero_static", "torch.nonzero_static({0}, size={1})",
           rule({nonempty(kReal, {1}), integer(1, 9)}, fixed_coordinates)},
      });
  add(table, {Family::sorting, Rounding::approximate, kMethod | kWidens},
      {
          {"quantile", "torch.quantile({0}, {3}, dim={1}, keepdim={2}, interpolation={4})", quantile()},
          {"nanquantile", "torch.nanquantile({0}, {3}, dim={1}, keepdim={2}, interpolation={4})", quantile()},
      });

  const Parameter any = tensor(kAnyDType, {1});
  const Parameter repeats = indices(one_for_each_row, few);
  add(table, {Family::data_dependent, Rounding::none},
      {
          {"nonzero", "torch.nonzero({0})", rule({any}, coordinates), kMethod},
          {"nonzero.tuple", "torch.nonzero({0}, as_tuple=True)[0]", rule({any}, some_counts)},
          {"argwhere", "torch.argwhere({0})", rule({any}, coordinates), kMethod},
          {"masked_select", "torch.masked_select({0}, {1})", rule({any, mask()}, some_elements), kMethod},
          {"index.mask", "{0}[{1}]", rule({any, dependent(row_mask)}, some_rows)},
          {"index.positive", "{0}[{0} > 0]", rule({tensor(kRealNumbers, {1})}, some_elements)},
          {"unique", "torch.unique({0})", uniqueness(some_elements), kMethod},
          {"unique.counts", "torch.unique({0}, return_counts=True)[1]", uniqueness(some_counts)},
          {"unique.inverse", "torch.unique({0}, return_inverse=True)[1]", uniqueness(inverse)},
          {"unique_consecutive", "torch.unique_consecutive({0})", uniqueness(some_elements), kMethod},
          {"bincount", "torch.bincount({0}, minlength={1})",
           rule({indices(any_vector, some_bins), maybe(integer(0, 9))}, some_counts), kMethod},
          {"repeat_interleave.tensor", "torch.repeat_interleave({0}, {1}, dim=0)", rule({any, repeats}, some_rows),
           kMethod},
      });
}

}  // namespace stalemate::operators
