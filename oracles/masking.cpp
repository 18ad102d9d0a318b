#include "oracles/masking.hpp"

#include <string_view>

#include "oracles/elements.hpp"
#include "oracles/paths.hpp"

namespace stalemate {
namespace {

// Empty unless the run shows as many numbers at this path as eager does.
std::optional<TensorData> numbers_like(const TensorData& eager, const StepObservation& run, const std::string& path) {
  const Leaf* leaf = leaf_at(run, path);
  if (leaf == nullptr) return std::nullopt;
  const auto* python = std::get_if<PythonData>(leaf);
  std::optional<TensorData> numbers = python != nullptr ? as_scalar_tensor(*python) : std::get<TensorData>(*leaf);
  return numbers && numbers->bytes.size() == eager.bytes.size() ? numbers : std::nullopt;
}

}  // namespace

std::optional<TensorData> masked(const TensorData& eager, TensorData compiled, const ScrambledStep& runs,
                                 const std::string& path) {
  const std::optional<Elements> elements = Elements::of(eager);
  if (runs.first == nullptr || !elements || elements->size() == 0) return compiled;
  const auto first = numbers_like(eager, *runs.first, path);
  const auto refilled = numbers_like(eager, *runs.refilled, path);
  const auto reseeded = numbers_like(eager, *runs.reseeded, path);
  if (!first || !refilled || !reseeded) return std::nullopt;

  const std::size_t width = eager.bytes.size() / elements->size();
  std::size_t open = 0;
  for (std::size_t at = 0; at < eager.bytes.size(); at += width) {
    const auto differs = [&](const TensorData& run) {
      return first->bytes.compare(at, width, run.bytes, at, width) != 0;
    };
    if (differs(*refilled)) {
      compiled.bytes.replace(at, width, eager.bytes, at, width);
      ++open;
    } else if (differs(*reseeded)) {
      return std::nullopt;
    }
  }
  return open < elements->size() ? std::optional(std::move(compiled)) : std::nullopt;
}

}  // namespace stalemate
