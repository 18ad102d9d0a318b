// What a case is made of, in the words that signatures use.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "corpus/ir/case.hpp"
#include "corpus/operators/operator.hpp"

namespace stalemate {

// Names of operators, knobs and settings, and phrases such as "aliased arguments". None holds a comma.
using Ingredients = std::set<std::string>;

inline constexpr const char* kAliasedArguments = "aliased arguments";
inline constexpr const char* kIntegerInput = "integer input";
inline constexpr const char* kOutArgument = "an out= argument";

// The knobs, the settings and the features of the language: all that a bug may need beside operators and data.
Ingredients features_of(const Case& subject);

// Dtypes by class and layouts, where they are not float32 and contiguous.
Ingredients data_of(const Case& subject);

// What stands for any operator of this family, "a view", if the family is one that a bug can need as a whole.
std::optional<std::string> any_of_family(const Operator& row);

// The features, the data, the operators and their families.
Ingredients ingredients_of(const Case& subject);

// What differs between the last call and some earlier one: knobs by name, and phrases such as "other strides".
Ingredients changes_in(const Case& subject);

struct KnobChange {
  std::string knob;
  std::string before;  // At the latest call where it differs.
  std::string after;   // At the last call.
};
std::vector<KnobChange> knob_changes(const Case& subject);

// Whether the calls differ in a way that makes Dynamo treat a size or a number as dynamic.
bool turns_dynamic(const Case& subject);

}  // namespace stalemate
