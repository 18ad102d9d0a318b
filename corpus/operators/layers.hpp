// The torch.nn modules that a submodule slot can hold. The rows of Family::layer call them.
#pragma once

#include <span>
#include <string_view>

namespace stalemate {

struct LayerType {
  std::string_view name;    // "linear"
  std::string_view python;  // "torch.nn.Linear({0}, {0})", where {0} is the layer's size.
  bool has_parameters = true;
  bool random = false;  // Draws from PyTorch's generator while training.
};

std::span<const LayerType> all_layer_types();
// Every class of torch.nn shares one row, which has no name and no Python.
const LayerType* find_layer_type(std::string_view name);

}  // namespace stalemate
