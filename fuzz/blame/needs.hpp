// What a case has that a bug could need, and how each of those things is taken out of it.
#pragma once

#include <map>
#include <optional>
#include <span>
#include <string_view>

#include "corpus/ir/cause.hpp"
#include "corpus/operators/operator.hpp"
#include "fuzz/run/experiments.hpp"

namespace stalemate {

inline constexpr std::string_view kDynamicShapes = "dynamic shapes";
inline constexpr std::string_view kNaN = "NaN";
inline constexpr std::string_view kInfinity = "an infinity";
inline constexpr std::string_view kErrorInsideTry = "an error inside try";

// All that a bug could need of one case, each with the edits that remove it. None has alternatives.
using PossibleNeeds = std::map<Need, Edits>;
PossibleNeeds possible_needs(const Case& subject);

// Whether each need, or one of its alternatives, is there. The parts of the compiler are taken to be.
bool has_needs(const PossibleNeeds& possible, std::span<const Need> needs);

// The experiment that runs the case without the need and its alternatives. Empty if no such case is valid.
std::optional<Experiment> without(const Need& need, const Case& subject);

// The rows of an operator are its spellings, but each row of an idiom is a pattern with code of its own.
Need need_of(const Operator& row);

bool is_of_operator(const Need& need);
bool is_of_compiler(const Need& need);

// Whether the need is a class of values that ordinary data never holds, such as an infinity.
bool is_extreme_data(const Need& need);

}  // namespace stalemate
