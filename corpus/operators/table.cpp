#include "corpus/operators/table.hpp"

namespace stalemate::operators {
namespace {

Autocast autocast_of(Traits traits) {
  if ((traits & kLowers) != 0) return Autocast::lower;
  if ((traits & kWidens) != 0) return Autocast::float32;
  return (traits & kPromotes) != 0 ? Autocast::promote : Autocast::none;
}

}  // namespace

void add(Table& table, const Section& section, std::initializer_list<Row> rows) {
  for (const Row& row : rows) {
    const Traits traits = row.traits | section.shared;
    const auto has = [traits](Traits trait) { return (traits & trait) != 0; };
    table.push_back({.name = row.name,
                     .python = row.python,
                     .rule = row.rule,
                     .family = section.family,
                     .rounding = section.rounding,
                     .spellings = {.method = has(kMethod), .in_place = has(kInPlace), .out = has(kOut)},
                     .autocast = autocast_of(traits),
                     .differentiable = !has(kNoGrad),
                     .writes = has(kWrites),
                     .statement = has(kStatement),
                     .python_random = has(kPythonRandom)});
  }
}

}  // namespace stalemate::operators
