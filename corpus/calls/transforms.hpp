// The table of transforms, which is read from transforms.py. A transform takes a helper of two tensors and two tensors,
// and gives one tensor. So it can stand in such a helper itself, and any can be nested in any other.
#pragma once

#include <span>
#include <string>
#include <string_view>

namespace stalemate {

// What a statement's `op` has before the name of a row.
inline constexpr std::string_view kTransformPrefix = "transform.";

struct Transform {
  std::string name;  // With the prefix: "transform.vmap".
  std::string family;
  std::string function;  // The one that `python` defines: "through_vmap".
  std::string python;

  [[nodiscard]] bool breaks_graph() const { return python.contains("graph_break()"); }
};

std::span<const Transform> all_transforms();
const Transform* find_transform(std::string_view name);

}  // namespace stalemate
