#include "corpus/operators/typed_names.hpp"

#include <algorithm>
#include <array>

#include <boost/algorithm/string/case_conv.hpp>
#include <boost/algorithm/string/erase.hpp>
#include <boost/algorithm/string/replace.hpp>
#include <magic_enum/magic_enum.hpp>

#include "corpus/operators/operator.hpp"

namespace stalemate {
namespace {

constexpr auto kNamespaces = std::to_array<std::string_view>(
    {"torch", "ops", "aten", "prims", "nn", "functional", "f", "tensor", "special", "linalg", "fft"});

// What ATen and torch.nn add to the name of a public function, without underscores, in the order of taking it off.
constexpr auto kPrefixes = std::to_array<std::string_view>({"native", "special", "linalg", "fft", "unsafe"});
constexpr auto kSuffixes = std::to_array<std::string_view>(
    {"copy", "data", "backward", "withindices", "nd", "notraining", "legit", "loss", "1d", "2d", "3d"});

// Without underscores, so that "LayerNorm" in lower case is "layer_norm", and "_softmax" is "softmax".
std::string folded(std::string_view name) {
  return boost::erase_all_copy(boost::to_lower_copy(std::string(name)), "_");
}

// The function that a row calls first: "pad" for "F.pad({0}, ...)".
std::string function_of(const Operator& row) {
  const std::string_view callee = row.python.substr(0, row.python.find('('));
  return is_tensor_operator(row) ? folded(callee.substr(callee.rfind('.') + 1)) : "";
}

// By the table's own name if it can, or else by the function that is called, or else by the family.
std::vector<std::string> operators_called(const std::string& name) {
  const std::array<std::string (*)(const Operator&), 3> spellings = {
      [](const Operator& row) { return folded(operator_of_row(row.name)); }, function_of,
      [](const Operator& row) { return folded(magic_enum::enum_name(row.family)); }};
  std::vector<std::string> found;
  for (const auto spelling : spellings) {
    for (const Operator& row : all_operators()) {
      if (!name.empty() && spelling(row) == name) found.emplace_back(operator_of_row(row.name));
    }
    if (!found.empty()) break;
  }
  return found;
}

}  // namespace

std::string bare_name(std::string_view typed) {
  std::string name = boost::to_lower_copy(boost::replace_all_copy(std::string(typed), "::", "."));
  while (name.contains('.') && std::ranges::contains(kNamespaces, name.substr(0, name.find('.')))) {
    name.erase(0, name.find('.') + 1);
  }
  // Only a name from ATen has an overload. Elsewhere, what follows a dot is a form that the table lacks.
  return typed.contains("aten") || typed.contains("prims") ? name.substr(0, name.find('.')) : name;
}

std::vector<std::string> operators_meant_by(std::string_view typed) {
  std::string name = folded(bare_name(typed));
  std::vector<std::string> found = operators_called(name);
  for (const std::string_view prefix : kPrefixes) {
    if (found.empty() && name.starts_with(prefix)) found = operators_called(name.erase(0, prefix.size()));
  }
  for (const std::string_view suffix : kSuffixes) {
    if (found.empty() && name.ends_with(suffix)) found = operators_called(name.erase(name.size() - suffix.size()));
  }
  return found;
}

}  // namespace stalemate
