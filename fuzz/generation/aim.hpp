// What a campaign that is aimed at something wants of the generator.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "corpus/ir/dtype.hpp"
#include "corpus/operators/operator.hpp"
#include "fuzz/generation/theme.hpp"

namespace stalemate {

struct Knob;

// The dtypes that an operator's first tensor operand may have, without a gradient and with one.
struct DTypeLimits {
  DTypeSet forward;
  DTypeSet backward;

  [[nodiscard]] bool admit(DType dtype, bool requires_grad) const {
    return (requires_grad ? backward : forward).contains(dtype);
  }
};

// Half of a program is then what it is aimed at, and half is company.
inline constexpr double kUsualChosenShare = 0.5;

struct Aim {
  std::map<const Operator*, DTypeLimits> limits;  // A row that has none is not used. Empty: every row, on any dtype.
  std::vector<const Operator*> allowed;           // Those that have limits, and can be drawn at will.
  DTypeSet dtypes = kAnyDType;                    // For inputs, wherever their operator leaves a choice.

  std::vector<const Operator*> chosen;
  std::vector<double> chosen_weights;
  double chosen_share = 0;  // Of a program's statements.

  std::map<Theme, double> theme_factors;  // Each multiplies the usual share. One that is missing is 1.
  std::map<const Knob*, double> knob_factors;

  [[nodiscard]] bool admits(const Operator& row, std::optional<DType> dtype, bool requires_grad) const {
    const auto found = limits.find(&row);
    return limits.empty() || (found != limits.end() && (!dtype || found->second.admit(*dtype, requires_grad)));
  }
};

}  // namespace stalemate
