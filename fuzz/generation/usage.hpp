// How often a campaign has tested each theme, knob and operator, so that the generator can favour the neglected ones.
#pragma once

#include <array>
#include <map>
#include <utility>
#include <vector>

#include "corpus/python/row.hpp"
#include "corpus/tables/knobs.hpp"
#include "fuzz/generation/theme.hpp"
#include "oracles/reference/model.hpp"

namespace stalemate {

// About what one more operator adds to a compile, with 1 for a pointwise one.
double cost_of(Family family);

// The operator with its literal operands, each followed by a comma. Floats and large integers go by their sign.
std::string literal_form(const Statement& statement);

class Usage {
 public:
  // Counts one more turn for the theme, and for the knob that the case is built around, if any.
  void add_turn(Theme theme, const Knob* knob);

  // Counts the operators that the case's first call runs.
  void add_operators(Theme theme, const Prediction& prediction);

  // Grows with the CPU that the row has had under this theme, and most with that spent on dtypes like this one or, if
  // asked, on its gradient. A row that has had none is less worn than any that has.
  [[nodiscard]] double wear(Theme theme, const Operator& row, DType dtype, bool requires_grad) const;

  // Counts the literal forms of these rows that the case has.
  void add_forms(const Case& subject, const std::vector<const Operator*>& rows);
  [[nodiscard]] int uses_of_form(const std::string& form) const;

  // Counts the rows of general Python in a case. It is `wasted` if Dynamo declined some of it, or if it diverged.
  void add_python_rows(const Case& subject, bool wasted);

  // Less for a row that has been drawn often, and much less for one whose cases are mostly wasted.
  [[nodiscard]] double weight_of(const PythonRow& row) const;

  [[nodiscard]] int turns_of(Theme theme) const;
  [[nodiscard]] int turns_of(const Knob& knob) const;
  [[nodiscard]] int turns() const { return turns_; }

 private:
  struct Counts {
    int total = 0;
    int differentiated = 0;
    std::array<int, 5> by_kind{};  // Bool, integer, half, wider float, complex.
  };

  struct RowCounts {
    int cases = 0;
    int wasted = 0;
  };

  std::vector<RowCounts> python_ = std::vector<RowCounts>(all_python_rows().size());
  int turns_ = 0;
  std::map<Theme, int> themes_;
  std::map<std::pair<Theme, const Operator*>, Counts> counts_;
  std::map<const Knob*, int> knobs_;
  std::map<std::string, int> forms_;
};

}  // namespace stalemate
