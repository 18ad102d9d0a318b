// What tells one bug from another. It is found by experiment, and is the same for a finding and for a known issue.
#pragma once

#include <compare>
#include <cstdint>
#include <string>
#include <vector>

namespace stalemate {

// The narrowest kinds come first, since taking those out of a case disturbs the least else.
enum class NeedKind : std::uint8_t {
  op,           // An operator: "fmod".
  python,       // A row of general Python: "deque.append".
  change,       // What differs between two calls: a knob, or a phrase such as "other strides".
  memory,       // What the compiler remembers between calls: "graph caches".
  argument,     // A literal operand: "floor", "alpha=", "one".
  data,         // A class of values: "an infinity".
  setting,      // A setting of the compiler: "freezing".
  context,      // A knob whose context manager the program enters.
  setter,       // A knob that the program sets.
  knob,         // A knob that is set around the call.
  dtype,        // A class of dtypes: "half precision".
  layout,       // The strides or the shape of an input: "a strided input".
  construct,    // A part of the language, or a way to compile: "an in-place write", "dynamic shapes".
  family,       // Any operator of a family: "a view".
  vector_code,  // Inductor's vectorised kernels.
  pass,         // One of Inductor's graph passes: "remove_noop_ops".
};

// Something whose removal from a case cures the bug.
struct Need {
  NeedKind kind = NeedKind::op;
  std::string name;
  std::vector<std::string> also;  // Others of its kind that show the bug in its place.
  auto operator<=>(const Need&) const = default;
};

struct Cause {
  std::string kind;   // Of the divergence, as in an expectation.
  std::string route;  // The lowest backend or delivery path that shows it.
  std::string layer;
  bool stale = false;
  std::string symptom;      // An error's type and place, or which side shares memory. Empty if any will do.
  std::vector<Need> needs;  // In ascending order.
  bool operator==(const Cause&) const = default;
};

}  // namespace stalemate
