// Python around the tensors: what a program can ask of a tensor or of PyTorch's state, arithmetic on numbers, the
// `random` module, and containers.
#include <algorithm>
#include <cmath>
#include <utility>

#include <fmt/format.h>

#include "corpus/operators/table.hpp"

namespace stalemate::operators {
namespace {

// Whole numbers up to this size are added and compared exactly as doubles, and a product beyond it is refused.
constexpr double kLargestWhole = 1e15;

Value unknown(DType kind) { return Unknown{kind}; }

Rule always(Parameters parameters, const Value& result) {
  return rule(std::move(parameters), [=](const Operands&) { return result; });
}

Value size_of(const Operands& in) {
  const std::int64_t size = in.size(in.integer_or(1, 0));
  return size == kUnknownSize ? unknown(DType::int64) : size;
}

Value python_numel(const Operands& in) { return is_sized(in.shape()) ? numel(in.shape()) : unknown(DType::int64); }
Value rank_of(const Operands& in) { return static_cast<std::int64_t>(in.rank()); }

// The stride of a dimension with one element means nothing, and PyTorch does not keep to one.
Value stride_of(const Operands& in) {
  const std::optional<Ints>& strides = in.tensor().strides;
  if (!strides || numel(in.shape()) == 0 || chosen_size(in) == 1) refuse();
  return (*strides)[in.dim(1)];
}

Value item(const Operands& in) {
  if (kFloats.contains(in.dtype())) return unknown(DType::float64);
  return unknown(in.dtype() == DType::boolean ? DType::boolean : DType::int64);
}

Value python_requires_grad(const Operands& in) { return in.tensor().requires_grad; }
Value has_dtype(const Operands& in) { return in.dtype() == in.get<DType>(1); }
Value is_floating(const Operands& in) { return kFloats.contains(in.dtype()); }
Value same_sizes(const Operands& in) { return in.shape() == in.shape(1); }
Value autocast_is_on(const Operands& in) { return in.modes().autocast.has_value(); }
Value default_is(const Operands& in) { return in.modes().default_dtype == in.get<DType>(0); }

// Inference mode turns grad mode off, and a context inside it may turn that on again.
Value grad_is_on(const Operands& in) { return in.modes().inference ? unknown(DType::boolean) : in.modes().grad; }

Value is_same_object(const Operands& in) {
  return in.tensor().storage == in.tensor(1).storage ? unknown(DType::boolean) : false;
}

// A variable or slot that holds a Python number of this kind.
Parameter variable(DType kind) {
  const auto fits = [=](const Value& value) { return scalar_kind(value) == kind; };
  return {[=](Chooser& choose, const Operands&) {
            const std::int64_t start = choose.integer(1, 40);
            Argument initial = start % 2 == 0;
            if (kind == DType::int64) initial = start;
            if (kind == DType::float64) initial = static_cast<double>(start) / 4;
            return Drawn{choose.state(fits, initial), Unknown{kind}};
          },
          [=](const Value& value, const Operands&) { return fits(value); }};
}

Parameter whole() { return variable(DType::int64); }
Parameter real() { return variable(DType::float64); }
Parameter number() { return any_of(whole(), real()); }
Parameter second_number() {
  return any_of(scalar_of(DType::int64, Domain::modest), scalar_of(DType::float64, Domain::modest));
}

DType kind_of(const Operands& in) {
  const bool any_float =
      std::ranges::any_of(in.all(), [](const Value& value) { return scalar_kind(value) == DType::float64; });
  return any_float ? DType::float64 : DType::int64;
}

Value of_kind(DType kind, double value) {
  if (kind == DType::float64) return value;
  if (kind == DType::boolean) return value != 0;
  require(std::abs(value) <= kLargestWhole);
  return static_cast<std::int64_t>(value);
}

using Formula = double (*)(double, double);

// A function of one or two numbers. Without a kind, its result is a float if either of them is.
Value evaluate(const Operands& in, Formula formula, std::optional<DType> kind) {
  const DType result = kind.value_or(kind_of(in));
  for (const Value& value : in.all()) {
    if (std::holds_alternative<Unknown>(value)) return unknown(result);
    require(scalar_kind(value) != DType::int64 || within(bounds_of(value), -kLargestWhole, kLargestWhole));
  }
  return of_kind(result, formula(in.number(0), in.absent(1) ? 0 : in.number(1)));
}

Rule formula(Parameters parameters, Formula function, std::optional<DType> kind = std::nullopt) {
  return rule(std::move(parameters), [=](const Operands& in) { return evaluate(in, function, kind); });
}

Rule python_arithmetic(Formula function) { return formula({number(), second_number()}, function); }
Rule comparison(Formula function) { return formula({number(), second_number()}, function, DType::boolean); }

// An unknown int could outgrow 64 bits if it were multiplied by itself call after call.
Rule python_product() {
  return formula({number(), one_of({2, 3, -1, 0, 0.5, 1.5})}, [](double a, double b) { return a * b; });
}

Parameter python_divisor() { return one_of({2, 2, 3, 4, 8, -2, -3}); }

// min and max return one of their operands, so both are of one kind.
Rule python_selection(Formula function) {
  return formula({whole(), scalar_of(DType::int64, Domain::modest)}, function);
}

// Python raises for the floor of a NaN or the root of a negative number, so the operand must be known.
Rule partial(Parameter operand, Formula function, DType kind, double least = -kLargestWhole) {
  return rule({std::move(operand)}, [=](const Operands& in) {
    require(within(exactly(in.number(0)), least, kLargestWhole));
    return evaluate(in, function, kind);
  });
}

double floor_quotient(double a, double b) { return std::floor(a / b); }
double modulo(double a, double b) { return a - (floor_quotient(a, b) * b); }

double round_whole(double value, double digits) {
  const double unit = std::pow(10.0, std::max(-digits, 0.0));
  return std::nearbyint(value / unit) * unit;
}

// Python rounds the exact decimal expansion, as formatting does.
double round_real(double value, double digits) {
  return std::strtod(fmt::format("{:.{}f}", value, static_cast<int>(digits)).c_str(), nullptr);
}

using Kinds = std::vector<ContainerKind>;

Parameter container(const Kinds& kinds) {
  const auto fits = [kinds](const Value& value) {
    const auto* items = std::get_if<Items>(&value);
    return items != nullptr && std::ranges::contains(kinds, items->kind);
  };
  return {[=](Chooser& choose, const Operands&) {
            Container initial{kinds[static_cast<std::size_t>(choose.integer(0, std::ssize(kinds) - 1))],
                              draw_permutation(choose, static_cast<std::size_t>(choose.integer(2, 5)))};
            const Items items{initial.kind};
            return Drawn{choose.state(fits, std::move(initial)), items};
          },
          [=](const Value& value, const Operands&) { return fits(value); }};
}

Rule reads(Parameters parameters) { return always(std::move(parameters), unknown(DType::int64)); }
Rule changes(Parameters parameters) { return always(std::move(parameters), None{}); }

Value rows_in_order(const Operands& in) { return fresh(in.dtype(), with_size(in.shape(), 0, kUnknownSize)); }

void add_questions(Table& table) {
  const Parameter any = any_size(kAnyDType);
  const Parameter sized = tensor(kAnyDType, {1});
  const Parameter single = nonempty(kReal);
  const Value truth = unknown(DType::boolean);
  add(table, {Family::python, Rounding::none},
      {
          {"size", "{0}.shape[{1}]", rule({any, dim()}, size_of)},
          {"size.method", "{0}.size({1})", rule({sized, dim()}, size_of)},
          {"size.len", "len({0})", rule({sized}, size_of)},
          {"numel", "{0}.numel()", rule({any}, python_numel)},
          {"ndim", "{0}.dim()", rule({any}, rank_of)},
          {"stride", "{0}.stride({1})", rule({sized, dim()}, stride_of)},
          {"item", "{0}.flatten()[0].item()", rule({single}, item)},
          {"item.max", "{0}.max().item()", rule({single}, item)},
          {"item.any", "bool(({0} > 0).any())", always({tensor(kReal)}, truth)},
          {"is_same", "{0} is {1}", rule({tensor(kAnyDType), peer()}, is_same_object)},
          {"same_shape", "{0}.shape == {1}.shape", rule({sized, sized}, same_sizes)},
          {"requires_grad", "{0}.requires_grad", rule({any}, python_requires_grad)},
          {"has_dtype", "{0}.dtype == {1}", rule({any, dtype(kReal)}, has_dtype)},
          {"is_floating_point", "{0}.is_floating_point()", rule({any}, is_floating)},
          {"is_grad_enabled", "torch.is_grad_enabled()", rule({}, grad_is_on)},
          {"is_autocast_enabled", "torch.is_autocast_enabled(\"cpu\")", rule({}, autocast_is_on)},
          {"autocast_dtype_is", "torch.get_autocast_dtype(\"cpu\") == {0}", always({dtype(kHalves)}, truth)},
          {"default_dtype_is", "torch.get_default_dtype() == {0}", rule({dtype(kFloats)}, default_is)},
          {"is_deterministic", "torch.are_deterministic_algorithms_enabled()", always({}, truth)},
      });
}

void add_numbers(Table& table) {
  const DType integer_kind = DType::int64;
  const DType float_kind = DType::float64;
  add(table, {Family::python, Rounding::none},
      {
          {"py_add", "{0} + {1}", python_arithmetic([](double a, double b) { return a + b; })},
          {"py_sub", "{0} - {1}", python_arithmetic([](double a, double b) { return a - b; })},
          {"py_mul", "{0} * {1}", python_product()},
          {"py_div", "{0} / {1}",
           formula(
               {number(), python_divisor()}, [](double a, double b) { return a / b; }, float_kind)},
          {"py_floordiv", "{0} // {1}", formula({whole(), python_divisor()}, floor_quotient)},
          {"py_mod", "{0} % {1}", formula({whole(), python_divisor()}, modulo)},
          {"py_neg", "-{0}", formula({number()}, [](double a, double) { return -a; })},
          {"py_abs", "abs({0})", formula({number()}, [](double a, double) { return std::abs(a); })},
          {"py_min", "min({0}, {1})", python_selection([](double a, double b) { return std::min(a, b); })},
          {"py_max", "max({0}, {1})", python_selection([](double a, double b) { return std::max(a, b); })},
          {"py_round", "round({0}, {1})", formula({whole(), one_of({-1, -1, -2, 0, 1})}, round_whole)},
          {"py_round.float", "round({0}, {1})", formula({real(), integer(0, 2)}, round_real)},
          {"py_round.to_int", "round({0})",
           partial(
               real(), [](double a, double) { return std::nearbyint(a); }, integer_kind)},
          {"py_floor", "math.floor({0})",
           partial(
               real(), [](double a, double) { return std::floor(a); }, integer_kind)},
          {"py_ceil", "math.ceil({0})",
           partial(
               real(), [](double a, double) { return std::ceil(a); }, integer_kind)},
          {"py_int", "int({0})",
           partial(
               real(), [](double a, double) { return std::trunc(a); }, integer_kind)},
          {"py_sqrt", "math.sqrt({0})",
           partial(
               number(), [](double a, double) { return std::sqrt(a); }, float_kind, 0)},
          {"py_float", "float({0})",
           formula(
               {whole()}, [](double a, double) { return a; }, float_kind)},
          {"py_sign", "math.copysign(1.0, {0})",
           partial(
               real(), [](double a, double) { return std::copysign(1.0, a); }, float_kind)},
          {"py_lt", "{0} < {1}", comparison([](double a, double b) -> double { return a < b; })},
          {"py_ge", "{0} >= {1}", comparison([](double a, double b) -> double { return a >= b; })},
          {"py_eq", "{0} == {1}", comparison([](double a, double b) -> double { return a == b; })},
          {"py_not", "not {0}",
           formula(
               {any_of(variable(DType::boolean), whole())}, [](double a, double) -> double { return a == 0; },
               DType::boolean)},
      });
}

void add_containers(Table& table) {
  using enum ContainerKind;
  const Parameter a_list = container({list});
  const Parameter a_deque = container({deque});
  const Parameter sequence = container({list, deque});
  const Parameter mapping = container({dict, ordered_dict});
  const Parameter ordered = container({ordered_dict});
  const Parameter end = one_of({0, -1});
  const Parameter key = word({"k0", "k1", "k2", "k7"});
  const Parameter value = any_of(integer(0, 9), whole());
  const Parameter bound = integer(1, 9);
  add(table, {Family::python, Rounding::none, kPythonRandom},
      {
          {"random_number", "random.random()", always({}, unknown(DType::float64))},
          {"random_number.uniform", "random.uniform(-1, {0})", always({bound}, unknown(DType::float64))},
          {"random_number.randint", "random.randint(0, {0})", reads({bound})},
          {"random_number.randrange", "random.randrange({0})", reads({bound})},
          {"random_pick.choice", "random.choice({0})", reads({a_list})},
          {"random_pick.sample", "random.sample(range(10), {0})[-1]", reads({bound})},
      });
  add(table, {Family::python, Rounding::none},
      {
          {"items_len", "len({0})", reads({any_of(sequence, mapping)})},
          {"items_get", "{0}[{1}]", reads({sequence, end})},
          {"items_get.key", "{0}.get({1}, -1)", reads({mapping, key})},
          {"items_get.first", "{0}[next(iter({0}))]", reads({mapping})},
          {"items_get.last", "list({0}.values())[-1]", reads({mapping})},
          {"items_sum", "sum({0})", reads({sequence})},
          {"items_sum.values", "sum({0}.values())", reads({mapping})},
          {"items_contain", "{1} in {0}", always({sequence, integer(0, 9)}, unknown(DType::boolean))},
          {"items_contain.key", "{1} in {0}", always({mapping, key}, unknown(DType::boolean))},
          {"items_index", "{0}[[i % len({0}) for i in {1}]]", rule({nonempty(kAnyDType, {1}), a_list}, rows_in_order)},
      });
  add(table, {Family::python, Rounding::none, kAssigns},
      {
          {"random_pick.shuffle", "random.shuffle({0})", changes({a_list}), kPythonRandom},
          {"items_append", "{0}.append({1})", changes({sequence, value})},
          {"items_append.left", "{0}.appendleft({1})", changes({a_deque, value})},
          {"items_extend", "{0}.extend([{1}, 1])", changes({sequence, value})},
          {"items_insert", "{0}.insert({1}, {2})", changes({sequence, end, value})},
          {"items_reverse", "{0}.reverse()", changes({sequence})},
          {"items_sort", "{0}.sort(reverse={1})", changes({a_list, flag()})},
          {"items_rotate", "{0}.rotate({1})", changes({a_deque, one_of({1, -1, 2})})},
          {"items_set", "{0}[{1}] = {2}", changes({sequence, end, value})},
          {"items_set.key", "{0}[{1}] = {2}", changes({mapping, key, value})},
          {"items_increment", "{0}[{1}] += 1", changes({sequence, end})},
          {"items_increment.key", "{0}[{1}] = {0}.get({1}, 0) + 1", changes({mapping, key})},
          {"items_update", "{0}.update([({1}, {2})])", changes({mapping, key, value})},
          {"items_setdefault", "{0}.setdefault({1}, {2})", changes({mapping, key, value})},
          {"items_move_to_end", "{0}.move_to_end(next(iter({0})))", changes({ordered})},
          {"items_move_to_end.front", "{0}.move_to_end(list({0})[-1], last=False)", changes({ordered})},
          {"items_reinsert", "{0}.append({0}.pop(0))", changes({a_list})},
          {"items_reinsert.deque", "{0}.append({0}.popleft())", changes({a_deque})},
          {"items_reinsert.key", "{0}[{1}] = {0}.pop({1}, 0)", changes({mapping, key})},
          {"items_reinsert.oldest", "{0}.update([{0}.popitem(last=False)])", changes({ordered})},
      });
}

}  // namespace

void add_python_values(Table& table) {
  add_questions(table);
  add_numbers(table);
  add_containers(table);
}

}  // namespace stalemate::operators
