#include "harness/emitter/device.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <utility>

#include <fmt/format.h>

#include "harness/emitter/source.hpp"

namespace stalemate {
namespace {

constexpr auto kFactories = std::to_array<std::string_view>(
    {"arange",        "as_tensor", "empty_permuted", "fftfreq",       "range",    "rfftfreq",     "empty",
     "empty_strided", "eye",       "full",           "linspace",      "logspace", "ones",         "rand",
     "randint",       "randn",     "randperm",       "scalar_tensor", "tensor",   "tril_indices", "triu_indices",
     "zeros"});

// These hold only what they are given.
constexpr auto kHolders = std::to_array<std::string_view>({"nn.Module", "nn.Parameter", "nn.Sequential"});

constexpr std::string_view kLetters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.";

bool is_layer(std::string_view name) {
  constexpr std::string_view kPackage = "nn.";
  return name.starts_with(kPackage) && name.size() > kPackage.size() &&
         std::isupper(static_cast<unsigned char>(name[kPackage.size()])) != 0 && !std::ranges::contains(kHolders, name);
}

std::string with_tensors_on(std::string python, const Device& device) {
  constexpr std::string_view kTorch = "torch.";
  for (auto at = python.find(kTorch); at != std::string::npos; at = python.find(kTorch, at)) {
    at += kTorch.size();
    const std::size_t open = python.find_first_not_of(kLetters, at);
    if (open == std::string::npos || python[open] != '(') continue;
    const std::string name = python.substr(at, open - at);
    if (is_factory(name.substr(name.rfind('.') + 1))) {
      python.insert(closing_parenthesis(python, open), device.keyword());
    } else if (is_layer(name)) {
      python.insert(closing_parenthesis(python, open) + 1, device.conversion());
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

bool is_factory(std::string_view name) { return std::ranges::contains(kFactories, name) || name.ends_with("_window"); }

// Tensors without data have no autocast and no generator of their own.
Device::Device(std::string_view name)
    : name_(fmt::format(R"("{}")", name)),
      type_(name == "meta" ? std::string(kCpu) : fmt::format(R"("{}")", name.substr(0, name.find(':')))) {}

Device Device::in_variable(std::string_view variable) {
  Device device;
  device.name_ = device.type_ = variable;
  return device;
}

std::string Device::keyword() const { return is_cpu() ? "" : ", device=" + name_; }

std::string Device::conversion() const { return is_cpu() ? "" : fmt::format(".to({})", name_); }

std::string Device::of_row(std::string_view python) const {
  std::string text(python);
  if (type_ != kCpu) {
    text = replace_all(std::move(text), R"(device("cpu"))", fmt::format("device({})", name_));
    text = replace_all(std::move(text), kCpu, type_);
  }
  return is_cpu() ? text : with_tensors_on(std::move(text), *this);
}

}  // namespace stalemate
