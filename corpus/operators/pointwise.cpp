// Arithmetic, elementary functions and activations.
#include <algorithm>
#include <cmath>
#include <utility>

#include "corpus/operators/elementwise.hpp"
#include "corpus/operators/table.hpp"

namespace stalemate::operators {
namespace {

enum class Arithmetic : std::uint8_t { add, subtract, multiply };

Bounds bounds_after(Arithmetic kind, const Bounds& left, const Bounds& right) {
  if (!is_finite(left) || !is_finite(right)) return {};
  if (kind == Arithmetic::add) return {left.low + right.low, left.high + right.high};
  if (kind == Arithmetic::subtract) return {left.low - right.high, left.high - right.low};
  const auto [low, high] =
      std::minmax({left.low * right.low, left.low * right.high, left.high * right.low, left.high * right.high});
  return {low, high};
}

// A factor such as `alpha` must be of the result's kind.
void require_factor(const Operands& in, std::size_t index, DType dtype) {
  if (in.absent(index)) return;
  const std::optional<DType> kind = scalar_kind(in[index]);
  require(fits(in[index], dtype) && (kind == DType::boolean) == (dtype == DType::boolean));
  require(kind != DType::float64 || kInexact.contains(dtype));
}

Rule arithmetic(Arithmetic kind, Parameter second, bool has_alpha = false) {
  const DTypeSet dtypes = kind == Arithmetic::subtract ? kNumbers : kAnyDType;
  Parameters parameters = {any_size(dtypes), std::move(second)};
  if (has_alpha) parameters.push_back(maybe(element(Domain::modest), 0.25));
  return rule(std::move(parameters), [=](const Operands& in) {
    Tensor result = elementwise(in, 2, dtypes);
    require(kind != Arithmetic::subtract || scalar_kind(in[1]) != DType::boolean);
    require_factor(in, 2, result.dtype);
    const auto stored = [&](std::size_t index) { return stored_as(result.dtype, bounds_of(in[index])); };
    if (in.absent(2)) result.bounds = stored_as(result.dtype, bounds_after(kind, stored(0), stored(1)));
    return result;
  });
}

Rule sum(Parameter second, bool has_alpha = false) { return arithmetic(Arithmetic::add, std::move(second), has_alpha); }
Rule product(Parameter second) { return arithmetic(Arithmetic::multiply, std::move(second)); }
Rule difference(Parameter second, bool has_alpha = false) {
  return arithmetic(Arithmetic::subtract, std::move(second), has_alpha);
}

// Integer division traps on a zero divisor and on the lowest value divided by -1.
Tensor quotient(const Operands& in) {
  Tensor result = elementwise(in, 2, kRealNumbers);
  if (kFloats.contains(result.dtype)) return result;
  const Bounds range = limits_of(result.dtype);
  const Bounds divisor = bounds_of(in[1]);
  require(excludes_zero(divisor) && within(divisor, range.low, range.high));
  require(divisor.low > 0 || divisor.high < -1 || within(bounds_of(in[0]), std::nextafter(range.low, 0), range.high));
  return result;
}

Value remainder(const Operands& in) {
  Tensor result = quotient(in);
  const Bounds divisor = bounds_of(in[1]);
  if (kIntegers.contains(result.dtype) && divisor.low > 0) result.bounds = {0, divisor.high - 1};
  return result;
}

// A divisor from the whole domain may be negative, and is often refused for holding a zero.
Parameter divisor() { return any_of(other(kRealNumbers, Domain::positive), other(kRealNumbers)); }
Parameter scalar_divisor() { return any_of(scalar(Domain::positive), scalar(Domain::modest)); }

Rule division(Parameter second, Result result) {
  return rule({any_size(kRealNumbers), std::move(second)}, std::move(result));
}

Rule rounded_division(Parameter second) {
  return rule({any_size(kRealNumbers), std::move(second), word({"floor", "trunc"})}, quotient);
}

// An integer has no negative power, and a large one overflows.
Value power(const Operands& in) {
  Tensor result = elementwise(in, 2, kNumbers);
  if (const std::optional<DType> kind = scalar_kind(in[1]))
    require(kind != DType::boolean && fits(in[1], result.dtype));
  require(kInexact.contains(result.dtype) || within(bounds_of(in[1]), 0, 100));
  return result;
}

Value power_of_number(const Operands& in) {
  require(in.number(1) > 0);
  return fresh(elementwise(in, 2, kFloats).dtype, in.shape());
}

Parameter exponent() { return any_of(scalar(Domain::modest), one_of({2, 3, 0.5, -1, -0.5, -2, 1, 0, 2.0})); }

Value float_power(const Operands& in) { return fresh(DType::float64, elementwise(in, 2, kRealNumbers).shape); }

// Rows with one bound leave the other out, so each passes the positions of those that it has.
Rule clamp(Parameters parameters, std::size_t low_at, std::size_t high_at) {
  return rule(std::move(parameters), [=](const Operands& in) {
    require(!in.absent(low_at) || !in.absent(high_at));
    Tensor result = elementwise(in, in.all().size(), kRealNumbers);
    Bounds bounds = stored_as(result.dtype, bounds_of(in[0]));
    for (const std::size_t index : {low_at, high_at}) {
      if (in.absent(index)) continue;
      require(!scalar_kind(in[index]) || (fits(in[index], result.dtype) && scalar_kind(in[index]) != DType::boolean));
      const Bounds limit = stored_as(result.dtype, bounds_of(in[index]));
      if (!is_finite(limit) || !is_finite(bounds)) {
        bounds = {};
      } else if (index == low_at) {
        bounds = {std::max(bounds.low, limit.low), std::max(bounds.high, limit.high)};
      } else {
        bounds = {std::min(bounds.low, limit.low), std::min(bounds.high, limit.high)};
      }
    }
    result.bounds = bounds;
    return result;
  });
}

constexpr std::size_t kNoBound = 9;

Rule clamp_both(const Parameter& bound) {
  return clamp({any_size(kRealNumbers), maybe(bound, 0.8), maybe(bound, 0.8)}, 1, 2);
}
Rule clamp_below() { return clamp({any_size(kRealNumbers), scalar()}, 1, kNoBound); }
Rule clamp_above() { return clamp({any_size(kRealNumbers), scalar()}, kNoBound, 1); }

Rule selection() {
  return rule({tensor(kReal), other(kReal)}, [](const Operands& in) {
    Tensor result = elementwise(in, 2, kReal);
    result.bounds = stored_as(result.dtype, either(bounds_of(in[0]), bounds_of(in[1])));
    return result;
  });
}

// The condition comes last, so that the two choices lead and promote as in any binary operator.
Value where(const Operands& in) {
  const Tensor choices = elementwise(in, 2, kAnyDType);
  require(!scalar_kind(in[1]) || fits(in[1], choices.dtype));
  return fresh(choices.dtype, broadcast(choices.shape, in.shape(2)),
               stored_as(choices.dtype, either(bounds_of(in[0]), bounds_of(in[1]))));
}

Value where_numbers(const Operands& in) {
  const DType dtype = result_type(in.all().subspan(1), in.modes());
  require(fits(in[1], dtype) && fits(in[2], dtype));
  return fresh(dtype, in.shape(), stored_as(dtype, either(bounds_of(in[1]), bounds_of(in[2]))));
}

Value masked_fill(const Operands& in) {
  return fresh(in.dtype(), in.shape(), stored_as(in.dtype(), either(bounds_of(in[0]), bounds_of(in[2]))));
}

Rule ternary(DTypeSet dtypes) {
  return rule({tensor(dtypes), broadcast_peer(), broadcast_peer(), maybe(element(Domain::modest))}, same_type);
}

Value absolute(const Operands& in) {
  Tensor result = elementwise(in, 1, kNumbers, Output::real);
  const Bounds bounds = bounds_of(in[0]);
  if (is_finite(bounds)) result.bounds = stored_as(result.dtype, {0, std::max(-bounds.low, bounds.high)});
  return result;
}

Value rectified(const Operands& in) {
  Tensor result = elementwise(in, 1, kRealNumbers);
  const Bounds bounds = bounds_of(in[0]);
  if (is_finite(bounds)) result.bounds = {0, std::max(bounds.high, 0.0)};
  return result;
}

Rule to_whole() {
  return rule({any_size(kRealNumbers)}, [](const Operands& in) {
    Tensor result = elementwise(in, 1, kRealNumbers);
    result.bounds = {std::floor(in.tensor().bounds.low), std::ceil(in.tensor().bounds.high)};
    return result;
  });
}

Rule activation(Parameters options = {}) { return unary(kFloats, Output::common, std::move(options)); }

Rule relaid_activation(Parameters options = {}, DTypeSet dtypes = kFloats) {
  options.insert(options.begin(), any_size(dtypes));
  return rule(std::move(options), same_type);
}

Parameter slope() { return maybe(one_of({0.5, 0.25, 0.1, 1.0, 2.0})); }

Value halved(const Operands& in) {
  require(in.size_along(1) % 2 == 0);
  return fresh(in.dtype(), with_size(in.shape(), in.dim(1), in.size_along(1) / 2));
}

Value complex_from_parts(const Operands& in) { return fresh(complex_of(in.dtype()), in.shape()); }

void add_arithmetic(Table& table) {
  const Parameter any = other(kAnyDType);
  const Parameter number = other(kNumbers);
  add(table, {Family::pointwise, Rounding::arithmetic},
      {
          {"add", "torch.add({0}, {1}, alpha={2})", sum(any, true), kEvery},
          {"add.scalar", "torch.add({0}, {1}, alpha={2})", sum(scalar(), true), kMethods},
          {"add.operator", "{0} + {1}", sum(any)},
          {"add.number", "{0} + {1}", sum(scalar())},
          {"add.reflected", "{1} + {0}", sum(scalar())},
          {"sub", "torch.sub({0}, {1}, alpha={2})", difference(number, true), kEvery},
          {"sub.scalar", "torch.sub({0}, {1}, alpha={2})", difference(scalar(), true), kMethods},
          {"sub.operator", "{0} - {1}", difference(number)},
          {"rsub", "torch.rsub({0}, {1})", binary(kNumbers)},
          {"rsub.operator", "{1} - {0}", with_scalar(kNumbers)},
          {"mul", "torch.mul({0}, {1})", product(any), kEvery},
          {"mul.scalar", "torch.mul({0}, {1})", product(scalar()), kMethods},
          {"mul.operator", "{0} * {1}", product(any)},
          {"mul.number", "{0} * {1}", product(scalar())},
          {"mul.reflected", "{1} * {0}", product(scalar())},
          {"square", "torch.square({0})", unary(kNumbers), kEvery},
          {"addcmul", "torch.addcmul({0}, {1}, {2}, value={3})", ternary(kNumbers), kEvery},
          {"lerp", "torch.lerp({0}, {1}, {2})", rule({tensor(kFloats), peer(), broadcast_peer()}, same_type), kEvery},
          {"lerp.scalar", "torch.lerp({0}, {1}, {2})", rule({tensor(kFloats), peer(), element()}, same_type), kEvery},
          {"frac", "torch.frac({0})", ranged(unary(kFloats), -1, 1), kEvery},
      });
  add(table, {Family::pointwise, Rounding::approximate},
      {
          {"div", "torch.div({0}, {1})", binary(kAnyDType, Output::floating), kEvery},
          {"div.scalar", "torch.div({0}, {1})", with_scalar(kAnyDType, Output::floating), kMethods},
          {"div.operator", "{0} / {1}", binary(kAnyDType, Output::floating)},
          {"div.number", "{0} / {1}", with_scalar(kAnyDType, Output::floating)},
          {"div.reflected", "{1} / {0}", with_scalar(kNumbers, Output::floating)},
          {"addcdiv", "torch.addcdiv({0}, {1}, {2}, value={3})", ternary(kFloats), kEvery},
          {"reciprocal", "torch.reciprocal({0})", analytic(kAnyDType), kEvery},
          {"pow", "torch.pow({0}, {1})", rule({tensor(kRealNumbers), divisor()}, power), kEvery},
          {"pow.scalar", "torch.pow({0}, {1})", rule({any_size(kNumbers), exponent()}, power), kEvery},
          {"pow.operator", "{0} ** {1}", rule({any_size(kNumbers), exponent()}, power)},
          {"float_power", "torch.float_power({0}, {1})", rule({tensor(kRealNumbers), divisor()}, float_power), kMethod},
          {"round.decimals", "torch.round({0}, decimals={1})", activation({integer(-2, 3)}), kEvery},
      });
  add(table, {Family::pointwise, Rounding::arithmetic},
      {
          {"div.rounded", "torch.div({0}, {1}, rounding_mode={2})", rounded_division(divisor()), kEvery},
          {"div.rounded_scalar", "torch.div({0}, {1}, rounding_mode={2})", rounded_division(scalar_divisor()),
           kMethods},
          {"floor_divide", "torch.floor_divide({0}, {1})", forward_only(division(divisor(), quotient)), kEvery},
          {"floor_divide.operator", "{0} // {1}", forward_only(division(divisor(), quotient))},
          {"floor_divide.number", "{0} // {1}", forward_only(division(scalar_divisor(), quotient))},
          {"remainder", "torch.remainder({0}, {1})", division(divisor(), remainder), kEvery},
          {"remainder.number", "{0} % {1}", division(scalar_divisor(), remainder)},
          {"fmod", "torch.fmod({0}, {1})", division(divisor(), quotient), kEvery},
          {"fmod.scalar", "torch.fmod({0}, {1})", division(scalar_divisor(), quotient), kEvery},
      });
}

void add_selections(Table& table) {
  const Parameter any = tensor(kAnyDType);
  const Parameter fill = maybe(element(Domain::modest));
  const Parameter real = scalar_of(DType::float64);
  const Rule from_parts = rule({tensor(kWideFloats), broadcast_peer()}, complex_from_parts);
  add(table, {Family::pointwise, Rounding::none},
      {
          {"neg", "torch.neg({0})", unary(kNumbers), kEvery},
          {"neg.operator", "-{0}", unary(kNumbers)},
          {"abs", "torch.abs({0})", rule({any_size(kRealNumbers)}, absolute), kEvery},
          {"abs.operator", "abs({0})", rule({any_size(kRealNumbers)}, absolute)},
          {"sign", "torch.sign({0})", ranged(unary(kReal), -1, 1), kEvery},
          {"floor", "torch.floor({0})", to_whole(), kEvery},
          {"ceil", "torch.ceil({0})", to_whole(), kEvery},
          {"trunc", "torch.trunc({0})", to_whole(), kEvery},
          {"round", "torch.round({0})", to_whole(), kEvery},
          {"maximum", "torch.maximum({0}, {1})", selection(), kMethodOut},
          {"minimum", "torch.minimum({0}, {1})", selection(), kMethodOut},
          {"fmax", "torch.fmax({0}, {1})", selection(), kMethodOut},
          {"fmin", "torch.fmin({0}, {1})", selection(), kMethodOut},
          {"clamp", "torch.clamp({0}, min={1}, max={2})", clamp_both(scalar()), kEvery},
          {"clamp.tensor", "torch.clamp({0}, min={1}, max={2})", clamp_both(other(kRealNumbers)), kEvery},
          {"clamp_min", "torch.clamp_min({0}, {1})", clamp_below(), kEvery},
          {"clamp_max", "torch.clamp_max({0}, {1})", clamp_above(), kEvery},
          {"copysign", "torch.copysign({0}, {1})", binary(kReal, Output::floating), kEvery},
          {"copysign.scalar", "torch.copysign({0}, {1})", with_scalar(kReal, Output::floating), kMethods},
          {"heaviside", "torch.heaviside({0}, {1})", forward_only(unpromoted(kReal)), kEvery},
          {"nextafter", "torch.nextafter({0}, {1})", forward_only(unpromoted(kWideFloats)), kEvery},
          {"nan_to_num", "torch.nan_to_num({0}, nan={1}, posinf={2}, neginf={3})", activation({fill, fill, fill}),
           kEvery},
          {"where", "torch.where({2}, {0}, {1})", rule({any, other(kAnyDType), mask()}, where)},
          {"where.scalar", "torch.where({2}, {0}, {1})", rule({any, scalar(), mask()}, where)},
          {"where.numbers", "torch.where({0}, {1}, {2})", rule({tensor(kBool), real, real}, where_numbers)},
          {"relu", "torch.relu({0})", rule({any_size(kRealNumbers)}, rectified), kMethods},
          {"relu.in_place", "F.relu({0}, inplace=True)", rule({any_size(kRealNumbers)}, rectified), kWrites},
          {"relu6", "F.relu6({0})", ranged(activation(), 0, 6)},
          {"hardtanh", "F.hardtanh({0}, {1}, {2})", activation({one_of({-2.0, -1.0, 0.0}), one_of({0.5, 1.0, 6.0})})},
          {"threshold", "F.threshold({0}, {1}, {2})", activation({element(Domain::modest), element(Domain::modest)})},
          {"conj_physical", "torch.conj_physical({0})", unary(kComplex), kMethod},
          {"complex", "torch.complex({0}, {1})", from_parts},
      });
  add(table, {Family::pointwise, Rounding::approximate},
      {
          {"abs.complex", "torch.abs({0})", unary(kComplex, Output::real), kMethod},
          {"sgn", "torch.sgn({0})", unary(kAnyDType), kEvery},
          {"polar", "torch.polar({0}, {1})", from_parts, kWidens},
      });
}

void add_elementary_functions(Table& table) {
  add(table, {Family::pointwise, Rounding::approximate, kEvery},
      {
          {"sin", "torch.sin({0})", ranged(analytic(kAnyDType), -1, 1)},
          {"cos", "torch.cos({0})", ranged(analytic(kAnyDType), -1, 1)},
          {"tan", "torch.tan({0})", analytic(kAnyDType)},
          {"asin", "torch.asin({0})", analytic(kReal)},
          {"acos", "torch.acos({0})", analytic(kReal)},
          {"atan", "torch.atan({0})", ranged(analytic(kReal), -2, 2)},
          {"sinh", "torch.sinh({0})", analytic(kAnyDType)},
          {"cosh", "torch.cosh({0})", analytic(kAnyDType)},
          {"tanh", "torch.tanh({0})", ranged(analytic(kAnyDType), -1, 1)},
          {"asinh", "torch.asinh({0})", analytic(kReal)},
          {"acosh", "torch.acosh({0})", analytic(kReal)},
          {"atanh", "torch.atanh({0})", analytic(kReal)},
          {"exp", "torch.exp({0})", analytic(kAnyDType)},
          {"exp2", "torch.exp2({0})", analytic(kReal)},
          {"expm1", "torch.expm1({0})", analytic(kAnyDType)},
          {"log", "torch.log({0})", analytic(kAnyDType)},
          {"log2", "torch.log2({0})", analytic(kReal)},
          {"log10", "torch.log10({0})", analytic(kReal)},
          {"log1p", "torch.log1p({0})", analytic(kReal)},
          {"sqrt", "torch.sqrt({0})", analytic(kAnyDType)},
          {"rsqrt", "torch.rsqrt({0})", analytic(kReal)},
          {"sigmoid", "torch.sigmoid({0})", ranged(analytic(kReal), 0, 1)},
          {"deg2rad", "torch.deg2rad({0})", analytic(kReal)},
          {"rad2deg", "torch.rad2deg({0})", analytic(kReal)},
          {"atan2", "torch.atan2({0}, {1})", binary(kReal, Output::floating)},
          {"hypot", "torch.hypot({0}, {1})", binary(kFloats)},
      });
  add(table, {Family::pointwise, Rounding::approximate, kMethodOut},
      {
          {"logaddexp", "torch.logaddexp({0}, {1})", binary(kFloats)},
          {"logaddexp2", "torch.logaddexp2({0}, {1})", binary(kFloats)},
          {"angle", "torch.angle({0})", unary(kInexact, Output::real)},
      });
}

void add_activations(Table& table) {
  add(table, {Family::pointwise, Rounding::approximate},
      {
          {"gelu", "F.gelu({0}, approximate={1})", activation({maybe(word({"none", "tanh"}))})},
          {"silu", "F.silu({0})", activation()},
          {"silu.in_place", "F.silu({0}, inplace=True)", activation(), kWrites},
          {"mish", "F.mish({0})", activation()},
          {"elu", "F.elu({0}, alpha={1})", activation({slope()})},
          {"celu", "F.celu({0}, alpha={1})", activation({slope()})},
          {"selu", "F.selu({0})", activation()},
          {"leaky_relu", "F.leaky_relu({0}, negative_slope={1})", activation({maybe(element(Domain::modest))})},
          {"hardswish", "F.hardswish({0})", activation()},
          {"hardsigmoid", "F.hardsigmoid({0})", ranged(activation(), 0, 1)},
          {"softplus", "F.softplus({0}, beta={1}, threshold={2})", activation({slope(), maybe(one_of({1.0, 5.0}))})},
          {"softsign", "F.softsign({0})", activation()},
          {"tanhshrink", "F.tanhshrink({0})", activation()},
          {"glu", "F.glu({0}, {1})", rule({nonempty(kFloats, {1}), dim()}, halved)},
          {"prelu", "F.prelu({0}, {1})", rule({nonempty(kFloats, {2}), per_channel()}, same_type), kLowers},
      });
}

// Family::pointwise promises a result that is laid out like its operand, and these make a contiguous one.
void add_relaid(Table& table) {
  add(table, {Family::special, Rounding::approximate},
      {
          {"pow.base", "torch.pow({1}, {0})", rule({tensor(kFloats), scalar(Domain::positive)}, power_of_number)},
          {"rrelu", "F.rrelu({0})", relaid_activation({}, kWideFloats)},
          {"logsigmoid", "F.logsigmoid({0})", relaid_activation()},
          {"softshrink", "F.softshrink({0}, lambd={1})", relaid_activation({slope()})},
      });
  add(table, {Family::special, Rounding::none},
      {
          {"hardshrink", "F.hardshrink({0}, lambd={1})", relaid_activation({slope()})},
      });
  add(table, {Family::scatter, Rounding::none},
      {
          {"masked_fill", "torch.masked_fill({0}, {1}, {2})", rule({tensor(kAnyDType), mask(), element()}, masked_fill),
           kMethods},
      });
}

}  // namespace

void add_pointwise(Table& table) {
  add_arithmetic(table);
  add_selections(table);
  add_elementary_functions(table);
  add_activations(table);
  add_relaid(table);
}

}  // namespace stalemate::operators
