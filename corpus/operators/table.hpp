// How the files of this folder write their rows. Each adds its sections to the one table.
#pragma once

#include <initializer_list>
#include <string_view>
#include <vector>

#include "corpus/operators/bounds.hpp"
#include "corpus/operators/operands.hpp"
#include "corpus/operators/operator.hpp"
#include "corpus/operators/parameters.hpp"
#include "corpus/operators/promotion.hpp"
#include "corpus/operators/tensors.hpp"

namespace stalemate::operators {

// The fields of an Operator beyond its rule, as bits, so that a row fits on a line.
using Traits = unsigned;
inline constexpr Traits kMethod = 1U << 0U;
inline constexpr Traits kInPlace = 1U << 1U;
inline constexpr Traits kOut = 1U << 2U;
inline constexpr Traits kNoGrad = 1U << 3U;
inline constexpr Traits kWrites = 1U << 4U;
inline constexpr Traits kStatement = 1U << 5U;
inline constexpr Traits kLowers = 1U << 6U;    // Autocast::lower
inline constexpr Traits kWidens = 1U << 7U;    // Autocast::float32
inline constexpr Traits kPromotes = 1U << 8U;  // Autocast::promote
inline constexpr Traits kPythonRandom = 1U << 9U;

inline constexpr Traits kMethods = kMethod | kInPlace;
inline constexpr Traits kMethodOut = kMethod | kOut;
inline constexpr Traits kEvery = kMethod | kInPlace | kOut;
inline constexpr Traits kAssigns = kWrites | kStatement;

struct Row {
  std::string_view name;
  std::string_view python;
  Rule rule;
  Traits traits = 0;
};

using Table = std::vector<Operator>;

// Rows of one family that round alike. `shared` is added to the traits of each.
struct Section {
  Family family = Family::pointwise;
  Rounding rounding = Rounding::approximate;
  Traits shared = 0;
};

void add(Table& table, const Section& section, std::initializer_list<Row> rows);

void add_pointwise(Table& table);
void add_comparisons(Table& table);
void add_special_functions(Table& table);
void add_reductions(Table& table);
void add_sorting(Table& table);
void add_views(Table& table);
void add_casts(Table& table);
void add_shaping(Table& table);
void add_indexing(Table& table);
void add_linear_algebra(Table& table);
void add_convolutions(Table& table);
void add_normalizations(Table& table);
void add_losses(Table& table);
void add_factories(Table& table);
void add_idioms(Table& table);
void add_raising(Table& table);
void add_layer_calls(Table& table);
void add_python_values(Table& table);

}  // namespace stalemate::operators
