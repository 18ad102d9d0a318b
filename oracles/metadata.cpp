#include "oracles/metadata.hpp"

#include <algorithm>
#include <map>
#include <ranges>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "corpus/ir/value.hpp"
#include "oracles/elements.hpp"
#include "oracles/paths.hpp"

namespace stalemate {
namespace {

std::string print_tuple(const Ints& items) {
  return fmt::format("({}{})", fmt::join(items, ", "), items.size() == 1 ? "," : "");
}

std::string describe(const Leaf* leaf) {
  if (leaf == nullptr) return "missing";
  const auto* python = std::get_if<PythonData>(leaf);
  if (python == nullptr) return "a tensor";
  if (python->type == kDescribed) return python->repr;
  return python->type == "NoneType" ? "None" : fmt::format("{} ({})", python->type, python->repr);
}

Divergence difference(const std::string& path, Property property, std::string eager, std::string compiled) {
  return {.kind = kind_at(path, property),
          .property = property,
          .path = path,
          .eager = std::move(eager),
          .compiled = std::move(compiled)};
}

std::optional<Divergence> compare_tensors(const std::string& path, const TensorData& eager,
                                          const TensorData& compiled) {
  if (eager.dtype != compiled.dtype) {
    return difference(path, Property::dtype, "torch." + eager.dtype, "torch." + compiled.dtype);
  }
  if (eager.shape != compiled.shape) {
    return difference(path, Property::shape, print_tuple(eager.shape), print_tuple(compiled.shape));
  }
  if (eager.device != compiled.device) return difference(path, Property::device, eager.device, compiled.device);
  if (eager.requires_grad != compiled.requires_grad) {
    const auto print = [](bool flag) { return flag ? "True" : "False"; };
    return difference(path, Property::requires_grad, print(eager.requires_grad), print(compiled.requires_grad));
  }
  return std::nullopt;
}

bool may_alias(Role role) { return role == Role::result || role == Role::argument || role == Role::slot; }

bool same_layout(const TensorData& eager, const TensorData& compiled) {
  if (eager.shape != compiled.shape || numel(eager.shape) == 0) return true;
  return std::ranges::all_of(std::views::zip(eager.shape, eager.strides, compiled.strides), [](const auto& dim) {
    const auto& [size, expected, actual] = dim;
    return size == 1 || expected == actual;
  });
}

}  // namespace

Kind kind_at(const std::string& path, Property property) {
  switch (role_of(path)) {
    case Role::argument:
    case Role::slot:
      return Kind::mutation;
    case Role::gradient:
      return Kind::gradient;
    case Role::knob:
    case Role::generator:
      return Kind::state_leak;
    case Role::result:
      break;
  }
  switch (property) {
    case Property::dtype:
      return Kind::dtype;
    case Property::shape:
      return Kind::shape;
    case Property::device:
      return Kind::device;
    case Property::requires_grad:
      return Kind::requires_grad;
    case Property::elements:
      return Kind::value;
    case Property::strides:
      return Kind::strides;
    default:
      return Kind::structure;
  }
}

std::optional<Divergence> compare_metadata(const std::string& path, const Leaf* eager, const Leaf* compiled) {
  const auto* eager_tensor = std::get_if<TensorData>(eager);
  const auto* compiled_tensor = std::get_if<TensorData>(compiled);
  if (eager_tensor != nullptr && compiled_tensor != nullptr) {
    return compare_tensors(path, *eager_tensor, *compiled_tensor);
  }
  const auto* expected = std::get_if<PythonData>(eager);
  const auto* actual = std::get_if<PythonData>(compiled);
  // A general Python value is one whole, so whatever is wrong with it, it is a wrong value.
  const auto is_described = [](const PythonData* data) { return data != nullptr && data->type == kDescribed; };
  if ((is_described(expected) || is_described(actual)) && describe(eager) != describe(compiled)) {
    Divergence divergence = difference(path, Property::python_value, describe(eager), describe(compiled));
    divergence.kind = kind_at(path, Property::elements);
    return divergence;
  }
  if (expected == nullptr || actual == nullptr || expected->type != actual->type) {
    if (eager == compiled) return std::nullopt;
    return difference(path, Property::python_value, describe(eager), describe(compiled));
  }
  if (expected->repr == actual->repr) return std::nullopt;
  if (kind_at(path, Property::python_value) == Kind::state_leak) {
    return difference(path, Property::python_value, expected->repr, actual->repr);
  }
  if (as_scalar_tensor(*expected) && as_scalar_tensor(*actual)) return std::nullopt;
  return difference(path, Property::python_value, describe(eager), describe(compiled));
}

bool drew_alike(const StepObservation& one, const StepObservation& other) {
  const std::string generator(kTorchGenerator);
  return !compare_metadata(generator, leaf_at(one, generator), leaf_at(other, generator));
}

std::optional<Divergence> compare_aliasing(const StepObservation& eager, const StepObservation& compiled) {
  // The two sides group their tensors alike if each tensor has the same first member in its group.
  std::map<int, const std::string*> first_in_eager;
  std::map<int, const std::string*> first_in_compiled;
  for (const auto& [path, leaf] : eager.values) {
    const auto* expected = std::get_if<TensorData>(&leaf);
    if (expected == nullptr || expected->storage == 0 || !may_alias(role_of(path))) continue;
    const TensorData* actual = tensor_at(compiled, path);
    if (actual == nullptr || actual->storage == 0) continue;
    const std::string& eager_first = *first_in_eager.try_emplace(expected->storage, &path).first->second;
    const std::string& compiled_first = *first_in_compiled.try_emplace(actual->storage, &path).first->second;
    if (eager_first == compiled_first) continue;
    const bool eager_shares = eager_first < compiled_first;
    const auto print = [](bool shares) { return shares ? "shared memory" : "separate memory"; };
    return Divergence{.kind = Kind::aliasing,
                      .property = Property::shares_memory,
                      .path = path,
                      .other_path = eager_shares ? eager_first : compiled_first,
                      .eager = print(eager_shares),
                      .compiled = print(!eager_shares)};
  }
  return std::nullopt;
}

std::optional<Divergence> compare_strides(const StepObservation& eager, const StepObservation& compiled) {
  for (const auto& [path, leaf] : eager.values) {
    const auto* expected = std::get_if<TensorData>(&leaf);
    if (expected == nullptr || role_of(path) != Role::result) continue;
    const TensorData* actual = tensor_at(compiled, path);
    if (actual != nullptr && !same_layout(*expected, *actual)) {
      return difference(path, Property::strides, print_tuple(expected->strides), print_tuple(actual->strides));
    }
  }
  return std::nullopt;
}

}  // namespace stalemate
