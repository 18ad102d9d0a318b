#include "harness/emitter/device.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <utility>

#include <fmt/format.h>

#include "harness/emitter/source.hpp"

namespace stalemate {
namespace {

// The functions of `torch` that make a tensor from no other. The rest follow their operands.
constexpr auto kFactories = std::to_array<std::string_view>(
    {"arange", "as_tensor", "empty", "empty_strided", "eye", "full", "linspace", "logspace", "ones", "rand", "randint",
     "randn", "randperm", "scalar_tensor", "tensor", "tril_indices", "triu_indices", "zeros"});

// These hold only what they are given.
constexpr auto kHolders = std::to_array<std::string_view>({"nn.Module", "nn.Parameter", "nn.Sequential"});

constexpr std::string_view kLetters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.";

bool is_factory(std::string_view name) { return std::ranges::contains(kFactories, name) || name.ends_with("_window"); }

bool is_layer(std::string_view name) {
  constexpr std::string_view kPackage = "nn.";
  return name.starts_with(kPackage) && name.size() > kPackage.size() &&
         std::isupper(static_cast<unsigned char>(name[kPackage.size()])) != 0 && !std::ranges::contains(kHolders, name);
}

std::string with_tensors_on(std::string python, std::string_view device) {
  constexpr std::string_view kTorch = "torch.";
  for (auto at = python.find(kTorch); at != std::string::npos; at = python.find(kTorch, at)) {
    at += kTorch.size();
    const std::size_t open = python.find_first_not_of(kLetters, at);
    if (open == std::string::npos || python[open] != '(') continue;
    const std::string name = python.substr(at, open - at);
    if (is_factory(name)) {
      python.insert(closing_parenthesis(python, open), fmt::format(R"(, device="{}")", device));
    } else if (is_layer(name)) {
      python.insert(closing_parenthesis(python, open) + 1, fmt::format(R"(.to("{}"))", device));
    }
  }
  return python;
}

}  // namespace

bool is_device_name(std::string_view device) {
  const auto is_number = [](std::string_view text) {
    return !text.empty() && text.find_first_not_of("0123456789") == std::string_view::npos;
  };
  const std::string_view type = device.substr(0, device.find(':'));
  return !type.empty() && type.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") == std::string_view::npos &&
         (type == device || is_number(device.substr(type.size() + 1)));
}

std::string on_device(std::string python, std::string_view device) {
  const std::string_view type = device.substr(0, device.find(':'));
  if (type == "cpu") return python;
  // Tensors without data have no autocast and no generator of their own.
  if (type != "meta") {
    python = replace_all(std::move(python), R"(device("cpu"))", fmt::format(R"(device("{}"))", device));
    python = replace_all(std::move(python), R"("cpu")", fmt::format(R"("{}")", type));
    python = replace_all(std::move(python), "torch.get_rng_state()",
                         fmt::format(R"(torch.get_device_module("{}").get_rng_state("{}"))", type, device));
  }
  return with_tensors_on(std::move(python), device);
}

Script on_device(Script script, std::string_view device) {
  for (std::string& part : script.parts) part = on_device(std::move(part), device);
  return script;
}

}  // namespace stalemate
