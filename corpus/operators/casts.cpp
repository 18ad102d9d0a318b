// Changes of dtype or layout. Most return their operand itself when it needs no change.
#include "corpus/operators/aliases.hpp"
#include "corpus/operators/table.hpp"

namespace stalemate::operators {
namespace {

Tensor cast_to(const Operands& in, DType dtype, bool copy) {
  const Tensor& source = in.tensor();
  if (dtype == source.dtype) return copy ? like(source, dtype, source.bounds) : source;
  require(can_cast(source, dtype));
  // The gradient of a real tensor that became complex is cast back with a warning.
  require(!in.recorded() || kComplex.contains(dtype) == kComplex.contains(source.dtype));
  return like(source, dtype, stored_as(dtype, bounds_of(source)));
}

Parameter castable() { return any_of(any_size(kAnyDType), tensor(kReal, {}, Domain::modest)); }

Rule cast(DType dtype) {
  return rule({castable()}, [=](const Operands& in) { return cast_to(in, dtype, false); });
}

Value cast_as_told(const Operands& in) { return cast_to(in, in.get<DType>(1), in.flag(2)); }
Value cast_as_other(const Operands& in) { return cast_to(in, in.dtype(1), false); }
Value cloned(const Operands& in) { return cast_to(in, in.dtype(), true); }
Value cloned_contiguous(const Operands& in) { return packed(in.dtype(), in.shape(), in.tensor().bounds); }

Value cloned_channels_last(const Operands& in) {
  Tensor result = fresh(in.dtype(), in.shape(), in.tensor().bounds);
  result.strides = channels_last_strides(in.shape());
  return result;
}

Value resolved_conjugate(const Operands& in) { return view_or_copy(in.tensor(), in.shape(), in.modes()); }

Value contiguous(const Operands& in) { return made_contiguous(in.tensor(), in.modes()); }

}  // namespace

void add_casts(Table& table) {
  // A cast to a narrower float rounds, and Inductor may leave that out.
  add(table, {Family::cast, Rounding::arithmetic},
      {
          {"to", "{0}.to({1}, copy={2})", rule({castable(), dtype(kAnyDType), maybe(flag(), 0.3)}, cast_as_told)},
          {"to.float", "{0}.float()", cast(DType::float32)},
          {"to.double", "{0}.double()", cast(DType::float64)},
          {"to.half", "{0}.half()", cast(DType::float16)},
          {"to.bfloat16", "{0}.bfloat16()", cast(DType::bfloat16)},
          {"to.long", "{0}.long()", cast(DType::int64)},
          {"to.int", "{0}.int()", cast(DType::int32)},
          {"to.bool", "{0}.bool()", cast(DType::boolean)},
          {"type_as", "{0}.type_as({1})", rule({castable(), constant(tensor(kAnyDType))}, cast_as_other)},
      });
  add(table, {Family::cast, Rounding::none},
      {
          {"clone", "torch.clone({0})", rule({any_size(kAnyDType)}, cloned), kMethod},
          {"clone.contiguous", "{0}.clone(memory_format=torch.contiguous_format)",
           rule({tensor(kAnyDType)}, cloned_contiguous)},
          {"clone.channels_last", "{0}.clone(memory_format=torch.channels_last)",
           rule({tensor(kAnyDType, {4, 4})}, cloned_channels_last)},
          {"contiguous", "{0}.contiguous()", rule({tensor(kAnyDType)}, contiguous)},
          {"resolve_conj", "torch.resolve_conj({0})", rule({tensor(kComplex)}, resolved_conjugate), kMethod},
      });
}

}  // namespace stalemate::operators
