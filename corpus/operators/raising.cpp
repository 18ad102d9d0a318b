// Operators that are certain to raise for the sake of their data, which tracing cannot see. Each row takes valid
// operands and spoils them itself. An integer division by zero is not among them: compiled, it kills the process.
#include <utility>

#include "corpus/operators/table.hpp"

namespace stalemate::operators {
namespace {

Rule raises(Parameters parameters) {
  return rule(std::move(parameters), [](const Operands&) { return Raises{}; });
}

Ints per_row(const Operands& in) { return {in.size(0)}; }

}  // namespace

void add_raising(Table& table) {
  const Parameter vector = nonempty(kReal, {1, 1});
  const Parameter matrix = nonempty(kWideFloats, {2, 2});
  const Parameter finite = nonempty(kWideFloats, {1, 1}, Domain::modest);
  const Parameter rows = indices(any_vector, first_size);
  const Parameter labels = indices(per_row, classes);
  const Parameter unit = nonempty(kWideFloats, {}, Domain::unit);
  add(table, {Family::raising, Rounding::none},
      {
          {"bad_gather", "torch.gather({0}, 0, {1} + {0}.shape[0])", raises({vector, rows})},
          {"bad_index_select", "torch.index_select({0}, 0, {1} + {0}.shape[0])", raises({nonempty(kReal, {1}), rows})},
          {"bad_index_select.negative", "torch.index_select({0}, 0, -1 - {1})", raises({vector, rows})},
          {"bad_index", "{0}[{1} + {0}.shape[0]]", raises({nonempty(kReal, {1}), rows})},
          {"bad_embedding", "F.embedding({1} + {0}.shape[0], {0})", raises({matrix, rows})},
          {"bad_scatter", "torch.scatter({0}, 0, {1} + {0}.shape[0], 1)", raises({vector, rows})},
          {"bad_one_hot", "F.one_hot({1} + {0}.shape[0], {0}.shape[0])", raises({vector, rows})},
          {"bad_nll_loss", "F.nll_loss({0}, {1} + {0}.shape[1])", raises({matrix, labels})},
          {"bad_cross_entropy", "F.cross_entropy({0}, {1} + {0}.shape[1])", raises({matrix, labels})},
          {"bad_binary_cross_entropy.target", "F.binary_cross_entropy({0}, {1} + 2)",
           raises({unit, peer(Domain::unit)})},
          {"bad_binary_cross_entropy.input", "F.binary_cross_entropy({0} - 2, {1})",
           raises({unit, peer(Domain::unit)})},
          {"bad_cholesky", "torch.linalg.cholesky(torch.diag(-1 - {0}[:4].abs()))", raises({finite})},
          {"bad_inverse", "torch.linalg.inv(torch.diag({0}[:4] * 0))", raises({finite})},
      });
}

}  // namespace stalemate::operators
