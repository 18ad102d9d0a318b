// What a history changes between its calls.
#pragma once

#include <algorithm>
#include <map>
#include <string>
#include <vector>

#include <magic_enum/magic_enum.hpp>

#include "fuzz/reduce/passes.hpp"

namespace stalemate {

// What differs between the last call and some earlier one, each with the edits that undo it. A knob goes by its name,
// and the rest by phrases such as "other strides".
std::map<std::string, Edits> changes_in(const Case& subject);

struct KnobChange {
  std::string knob;
  std::string before;  // At the latest call where it differs.
  std::string after;   // At the last call.
};
std::vector<KnobChange> knob_changes(const Case& subject);

// Makes the history keep a knob at one value throughout.
void hold_knob(Case& subject, const std::string& name, const std::string& value);

// Whether the calls differ in a way that makes Dynamo treat a size or a number as dynamic.
bool turns_dynamic(const Case& subject);

// An enumerator's name, with spaces for underscores.
template <class Enum>
std::string words_of(Enum value) {
  std::string words(magic_enum::enum_name(value));
  std::ranges::replace(words, '_', ' ');
  return words;
}

}  // namespace stalemate
