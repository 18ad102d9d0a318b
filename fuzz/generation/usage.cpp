#include "fuzz/generation/usage.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "corpus/ir/form.hpp"
#include "corpus/ir/walk.hpp"
#include "corpus/overloaded.hpp"
#include "corpus/python/python_walk.hpp"

namespace stalemate {
namespace {

// Keeps a row from looking neglected for ever on a dtype that it does not accept.
constexpr double kWearOfAnyUse = 0.3;
// Low enough that the costliest row is tried once before the cheapest is tried twice.
constexpr double kWearOfNoUse = 0.15;

// As if each row of general Python had been in this many useful cases, so that one bad neighbour does not condemn it.
constexpr double kUsefulAtFirst = 1;

std::size_t kind_of(DType dtype) {
  constexpr std::array kKinds = {kBool, kIntegers, kHalves, kFloats, kComplex};
  return std::ranges::find_if(kKinds, [&](DTypeSet kind) { return kind.contains(dtype); }) - kKinds.begin();
}

}  // namespace

// An operator that fuses with its neighbours adds little, one that needs a loop of its own adds more, and resampling
// and padding have the longest index expressions.
double cost_of(Family family) {
  using enum Family;
  if (family <= cast || family == view) return 1;
  return family == pooling || family == padding ? 6 : 3;
}

std::string literal_form(const Statement& statement) {
  const auto whole = [](std::int64_t number) { return fmt::format("{},", std::clamp<std::int64_t>(number, -4, 4)); };
  std::string form = statement.op;
  for (const Operand& operand : statement.operands) {
    form += ' ' + std::visit(Overloaded{
                                 [&](std::int64_t number) { return whole(number); },
                                 [&](const Ints& numbers) {
                                   return fmt::to_string(fmt::join(numbers | std::views::transform(whole), ""));
                                 },
                                 [](double number) { return fmt::format("{}{},", number < 0, number == 0); },
                                 [](bool flag) { return fmt::format("{},", flag); },
                                 [](DType dtype) { return fmt::format("{},", name_of(dtype)); },
                                 [](const Word& word) { return word.text + ','; },
                                 [&](const auto&) { return fmt::to_string(operand.index()); },
                             },
                             operand);
  }
  return form;
}

void Usage::add_forms(const Case& subject, const std::vector<const Operator*>& rows) {
  for (const Statement* statement : statements_of(subject.program)) {
    if (std::ranges::contains(rows, operator_of(*statement))) ++forms_[literal_form(*statement)];
  }
}

int Usage::uses_of_form(const std::string& form) const {
  const auto found = forms_.find(form);
  return found == forms_.end() ? 0 : found->second;
}

void Usage::add_turn(Theme theme, const Knob* knob) {
  ++turns_;
  ++themes_[theme];
  ++knobs_[knob];
}

void Usage::add_operators(Theme theme, const Prediction& prediction) {
  if (prediction.empty()) return;
  for (const OperatorUse& use : prediction.front().live) {
    Counts& counts = counts_[{theme, use.row}];
    ++counts.total;
    counts.differentiated += static_cast<int>(use.requires_grad && prediction.front().can_run_backward);
    if (use.dtype) ++counts.by_kind.at(kind_of(*use.dtype));
  }
}

void Usage::add_python_rows(const Case& subject, bool wasted) {
  std::set<const PythonRow*> rows;
  for (const Statement* statement : python_statements(subject)) rows.insert(find_python_row(statement->op));
  for (const PythonRow* row : rows) {
    RowCounts& counts = python_[row - all_python_rows().data()];
    ++counts.cases;
    counts.wasted += static_cast<int>(wasted);
  }
}

double Usage::weight_of(const PythonRow& row) const {
  const auto [cases, wasted] = python_[&row - all_python_rows().data()];
  const double useful = (kUsefulAtFirst + cases - wasted) / (kUsefulAtFirst + cases);
  return useful * useful * useful / (row.is(RowFlag::basic) ? 1 : std::sqrt(1.0 + cases));
}

int Usage::turns_of(Theme theme) const {
  const auto found = themes_.find(theme);
  return found == themes_.end() ? 0 : found->second;
}

int Usage::turns_of(const Knob& knob) const {
  const auto found = knobs_.find(&knob);
  return found == knobs_.end() ? 0 : found->second;
}

double Usage::wear(Theme theme, const Operator& row, DType dtype, bool requires_grad) const {
  const auto found = counts_.find({theme, &row});
  if (found == counts_.end()) return cost_of(row.family) * kWearOfNoUse;
  const Counts& counts = found->second;
  const int alike = requires_grad && row.differentiable ? counts.differentiated : counts.by_kind.at(kind_of(dtype));
  return cost_of(row.family) * (1 + alike + (kWearOfAnyUse * counts.total));
}

}  // namespace stalemate
