// How often a campaign has tested each operator and knob, so that the generator can favour the neglected ones.
#pragma once

#include <array>
#include <map>
#include <utility>

#include "corpus/knobs.hpp"
#include "fuzz/generation/theme.hpp"
#include "oracles/reference/model.hpp"

namespace stalemate {

class Usage {
 public:
  // Counts the operators that the case's first call runs, and the knob that it is built around, if any.
  void add(Theme theme, const Knob* knob, const Prediction& prediction);

  // Grows with the CPU that the row has had under this theme, and most with that spent on dtypes like this one or, if
  // asked, on its gradient.
  [[nodiscard]] double wear(Theme theme, const Operator& row, DType dtype, bool requires_grad) const;

  [[nodiscard]] int cases_around(const Knob& knob) const;
  [[nodiscard]] int cases() const { return cases_; }

 private:
  struct Counts {
    int total = 0;
    int differentiated = 0;
    std::array<int, 5> by_kind{};  // Bool, integer, half, wider float, complex.
  };

  int cases_ = 0;
  std::map<std::pair<Theme, const Operator*>, Counts> counts_;
  std::map<const Knob*, int> knobs_;
};

}  // namespace stalemate
