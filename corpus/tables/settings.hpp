// The compiler's own settings that a case may choose. Unlike knobs, they hold for the whole case and eager ignores
// them.
#pragma once

#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "corpus/tables/codegen.hpp"
#include "corpus/tables/knobs.hpp"

namespace stalemate {

struct Setting {
  std::string_view name;          // "freezing"
  std::string_view config;        // The attribute that is assigned: "torch._inductor.config.freezing".
  std::vector<KnobValue> values;  // Those that differ from PyTorch's default.
  double share = 0;               // The share of generated cases that use it, which is lower where it is costly.
  bool inductor_only = true;
  std::optional<Codegen> codegen;  // The one generator that it is for. The share is then of that generator's cases.
  bool is_custom_pass = false;     // It does nothing unless the program has a custom operator.
};

std::span<const Setting> all_settings();

// A row of the table, or any other switch of the compiler that is safe to change, under its full name:
// "torch._inductor.config.dce". Such a row refers to `name`, and only the target can say whether the switch exists.
std::optional<Setting> find_setting(std::string_view name);

}  // namespace stalemate
