// How PyTorch combines the dtypes and shapes of operands. Each function refuses where eager would.
#pragma once

#include <span>

#include "corpus/ir/value.hpp"

namespace stalemate::operators {

inline constexpr DTypeSet kWideFloats = {DType::float32, DType::float64};
inline constexpr DTypeSet kIntegral = kBool | kIntegers;
inline constexpr DTypeSet kRealNumbers = kIntegers | kFloats;
inline constexpr DTypeSet kNumbers = kRealNumbers | kComplex;
inline constexpr DTypeSet kInexact = kFloats | kComplex;
inline constexpr DTypeSet kWideInexact = kWideFloats | kComplex;
inline constexpr DTypeSet kIndexDTypes = {DType::int32, DType::int64};

// torch.promote_types
DType promote(DType left, DType right);

// torch.result_type of tensors and Python numbers. None is skipped.
DType result_type(std::span<const Value> operands, const Modes& modes);

// An integer or bool becomes the default dtype.
DType floating(DType dtype, const Modes& modes);

// The dtype of a complex number's parts, and the reverse.
DType real_part(DType dtype);
DType complex_of(DType dtype);

// What autocast makes of a dtype when it casts to `target`, if it is on.
DType autocast_to(DType target, DType dtype, const Modes& modes);
DType lowered(DType dtype, const Modes& modes);

Ints broadcast(const Ints& left, const Ints& right);
bool broadcasts_to(const Ints& shape, const Ints& target);

}  // namespace stalemate::operators
