#include "corpus/operators/layers.hpp"

#include <algorithm>
#include <array>

#include "corpus/calls/direct_call.hpp"

namespace stalemate {
namespace {

constexpr auto kLayerTypes = std::to_array<LayerType>({
    {"linear", "torch.nn.Linear({0}, {0})"},
    {"layer_norm", "torch.nn.LayerNorm({0})"},
    {"rms_norm", "torch.nn.RMSNorm({0}, eps=1e-5)"},
    {"group_norm", "torch.nn.GroupNorm(1, {0})"},
    {"batch_norm1d", "torch.nn.BatchNorm1d({0})"},
    {"batch_norm2d", "torch.nn.BatchNorm2d({0})"},
    {"conv1d", "torch.nn.Conv1d({0}, {0}, 3, padding=1)"},
    {"conv2d", "torch.nn.Conv2d({0}, {0}, 3, padding=1)"},
    {"embedding", "torch.nn.Embedding({0}, {0})"},
    {"prelu", "torch.nn.PReLU()"},
    {"mlp", "torch.nn.Sequential(torch.nn.Linear({0}, {0}), torch.nn.GELU(), torch.nn.Linear({0}, {0}))"},
    {"conv_block", "torch.nn.Sequential(torch.nn.Conv2d({0}, {0}, 1), torch.nn.BatchNorm2d({0}), torch.nn.ReLU())"},
    {"encoder", "torch.nn.TransformerEncoderLayer({0}, 2, {0}, dropout=0.0, batch_first=True)"},
    {.name = "relu", .python = "torch.nn.ReLU()", .has_parameters = false},
    {.name = "dropout", .python = "torch.nn.Dropout(0.5)", .has_parameters = false, .random = true},
});

}  // namespace

std::span<const LayerType> all_layer_types() { return kLayerTypes; }

const LayerType* find_layer_type(std::string_view name) {
  static constexpr LayerType kAnyClass{.random = true};
  if (names_module_class(name)) return &kAnyClass;
  const auto found = std::ranges::find(kLayerTypes, name, &LayerType::name);
  return found == kLayerTypes.end() ? nullptr : &*found;
}

}  // namespace stalemate
