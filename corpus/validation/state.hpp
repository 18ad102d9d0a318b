// Checks on what both a program and a history refer to: data, slots and knobs.
#pragma once

#include <variant>

#include "corpus/ir/case.hpp"
#include "corpus/validation/checks.hpp"

namespace stalemate::validation {

template <class... Alternatives>
bool is_any(const auto& variant) {
  return (std::holds_alternative<Alternatives>(variant) || ...);
}

void check_shape(const Ints& shape, const Trail& at);

// What both a call and a slot may hold.
void check_data(const Argument& data, const Trail& at);

void check_slot_value(const Slot& slot, const Argument& value, const Trail& at);
const Slot& slot_named(const Program& program, const Name& name, const Trail& at);

void check_setter(const SetKnob& setting, const Trail& at);
void check_context(const Program& program, const SetKnob& setting, const Trail& at);

}  // namespace stalemate::validation
