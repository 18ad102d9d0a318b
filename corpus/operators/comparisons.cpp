// Comparisons, tests of elements, and logical and bitwise operators.
#include <utility>

#include "corpus/operators/elementwise.hpp"
#include "corpus/operators/table.hpp"

namespace stalemate::operators {
namespace {

Rule test(DTypeSet dtypes) { return unary(dtypes, Output::boolean); }
Rule compare(DTypeSet dtypes) { return binary(dtypes, Output::boolean); }
Rule compare_number(DTypeSet dtypes) { return with_scalar(dtypes, Output::boolean); }

Value bool_like(const Operands& in) { return fresh(DType::boolean, in.shape()); }

Rule closeness() {
  const Parameter tolerance = maybe(one_of({0.0, 0.125, 0.5}));
  return rule({tensor(kReal), broadcast_peer(), tolerance, tolerance, flag()}, bool_like);
}

Rule membership() {
  return rule({tensor(kRealNumbers), shaped([](const Operands&) { return Ints{kAnySmallSize}; }), flag()}, bool_like);
}

// A shift by the width of the dtype or more is undefined in C++.
std::int64_t longest_shift(const Operands& in) { return (8 * static_cast<std::int64_t>(bytes_of(in.dtype()))) - 1; }

Wanted shift_amounts(const Operands& in) {
  return {
      .dtypes = {in.dtype()}, .broadcasts_with = in.shape(), .domain = Domain::index, .bound = longest_shift(in) + 1};
}

Rule shift(Parameter amount) {
  return rule({tensor(kIntegers), std::move(amount)}, [](const Operands& in) { return elementwise(in, 2, kIntegers); });
}

Rule shift_by_tensor() { return shift(dependent(shift_amounts)); }
Rule shift_by_number() { return shift(integer_up_to(0, longest_shift)); }

Rule with_bits() {
  return rule({any_size(kIntegral), element()}, [](const Operands& in) { return elementwise(in, 2, kIntegral); });
}

// Small operands keep the result in range, and clear of the lowest value, which has no absolute value.
Rule number_theory() {
  return rule({tensor(kIndexDTypes, {}, Domain::modest), broadcast_peer(Domain::modest)}, [](const Operands& in) {
    require(within(bounds_of(in[0]), -1e4, 1e4) && within(bounds_of(in[1]), -1e4, 1e4));
    return elementwise(in, 2, kIndexDTypes);
  });
}

}  // namespace

void add_comparisons(Table& table) {
  add(table, {Family::comparison, Rounding::none, kNoGrad},
      {
          {"eq", "torch.eq({0}, {1})", compare(kAnyDType), kEvery},
          {"eq.operator", "{0} == {1}", compare(kAnyDType)},
          {"eq.number", "{0} == {1}", compare_number(kAnyDType)},
          {"ne", "torch.ne({0}, {1})", compare(kAnyDType), kEvery},
          {"ne.number", "{0} != {1}", compare_number(kAnyDType)},
          {"lt", "torch.lt({0}, {1})", compare(kReal), kEvery},
          {"lt.operator", "{0} < {1}", compare(kReal)},
          {"lt.number", "{0} < {1}", compare_number(kReal)},
          {"le", "torch.le({0}, {1})", compare(kReal), kEvery},
          {"le.scalar", "torch.le({0}, {1})", compare_number(kReal), kEvery},
          {"gt", "torch.gt({0}, {1})", compare(kReal), kEvery},
          {"gt.number", "{0} > {1}", compare_number(kReal)},
          {"ge", "torch.ge({0}, {1})", compare(kReal), kEvery},
          {"ge.scalar", "torch.ge({0}, {1})", compare_number(kReal), kEvery},
          {"isnan", "torch.isnan({0})", test(kAnyDType), kMethod},
          {"isinf", "torch.isinf({0})", test(kAnyDType), kMethod},
          {"isfinite", "torch.isfinite({0})", test(kAnyDType), kMethod},
          {"isposinf", "torch.isposinf({0})", test(kReal), kMethodOut},
          {"isneginf", "torch.isneginf({0})", test(kReal), kMethodOut},
          {"isreal", "torch.isreal({0})", test(kAnyDType), kMethod},
          // The sign of a NaN is left open, so only finite elements are tested.
          {"signbit", "torch.signbit({0})", rule({tensor(kReal, {}, Domain::modest)}, bool_like), kMethodOut},
          {"isclose", "torch.isclose({0}, {1}, rtol={2}, atol={3}, equal_nan={4})", closeness(), kMethod},
          {"isin", "torch.isin({0}, {1}, invert={2})", membership()},
          {"logical_and", "torch.logical_and({0}, {1})", compare(kReal), kEvery},
          {"logical_or", "torch.logical_or({0}, {1})", compare(kReal), kEvery},
          {"logical_xor", "torch.logical_xor({0}, {1})", compare(kReal), kEvery},
          {"logical_not", "torch.logical_not({0})", test(kReal), kEvery},
      });
  add(table, {Family::bitwise, Rounding::none, kNoGrad},
      {
          {"bitwise_and", "torch.bitwise_and({0}, {1})", binary(kIntegral), kEvery},
          {"bitwise_and.operator", "{0} & {1}", binary(kIntegral)},
          {"bitwise_and.number", "{0} & {1}", with_bits()},
          {"bitwise_or", "torch.bitwise_or({0}, {1})", binary(kIntegral), kEvery},
          {"bitwise_or.number", "{0} | {1}", with_bits()},
          {"bitwise_xor", "torch.bitwise_xor({0}, {1})", binary(kIntegral), kEvery},
          {"bitwise_xor.number", "{0} ^ {1}", with_bits()},
          {"bitwise_not", "torch.bitwise_not({0})", unary(kIntegral), kEvery},
          {"bitwise_not.operator", "~{0}", unary(kIntegral)},
          {"bitwise_left_shift", "torch.bitwise_left_shift({0}, {1})", shift_by_tensor(), kEvery},
          {"bitwise_left_shift.number", "{0} << {1}", shift_by_number()},
          {"bitwise_right_shift", "torch.bitwise_right_shift({0}, {1})", shift_by_tensor(), kEvery},
          {"bitwise_right_shift.number", "{0} >> {1}", shift_by_number()},
          {"gcd", "torch.gcd({0}, {1})", number_theory(), kEvery},
          {"lcm", "torch.lcm({0}, {1})", number_theory(), kEvery},
      });
}

}  // namespace stalemate::operators
