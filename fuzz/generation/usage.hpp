// How often a campaign has tested each operator, so that the generator can favour the neglected ones.
#pragma once

#include <array>
#include <vector>

#include "oracles/reference/model.hpp"

namespace stalemate {

class Usage {
 public:
  Usage() : counts_(all_operators().size()) {}

  // Counts the operators that the case's first call runs.
  void add(const Prediction& prediction);

  // Grows with the CPU that the row has had, and most with that spent on dtypes like this one or, if asked, on its
  // gradient.
  [[nodiscard]] double wear(const Operator& row, DType dtype, bool requires_grad) const;

  [[nodiscard]] int cases() const { return cases_; }

 private:
  struct Counts {
    int total = 0;
    int differentiated = 0;
    std::array<int, 5> by_kind{};  // Bool, integer, half, wider float, complex.
  };

  int cases_ = 0;
  std::vector<Counts> counts_;  // In the order of the operator table.
};

}  // namespace stalemate
