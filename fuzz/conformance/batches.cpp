#include "fuzz/conformance/batches.hpp"

#include <algorithm>
#include <ranges>
#include <string>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "corpus/ir/walk.hpp"

namespace stalemate::conformance {
namespace {

// From here on, a graph's fixed cost hardly shows, and a larger one only has more to run again when it raises.
constexpr std::size_t kExamplesInBatch = 60;

std::vector<Batch> by_example(const Batch& cells) {
  return grouped_by(cells, [](const Cell* cell) { return cell->example.get(); });
}

// One operand that requires grad makes the whole graph a training graph. So does a layer.
bool is_for_training(const Example& example) {
  return !example.program.slots.empty() || std::ranges::any_of(example.calls.front(), [](const Argument& argument) {
    const auto* tensor = std::get_if<TensorSpec>(&argument);
    return tensor != nullptr && tensor->requires_grad;
  });
}

// A random operator changes how the whole case is compiled, and a size that depends on data how it is judged. Complex
// numbers are kept apart because a backend tends to lack them altogether.
std::string kinship_of(const Batch& group) {
  const Cell& first = *group.front();
  const Example& example = *first.example;
  if (example.stands_alone) return first.heading.name;
  std::string kinship =
      fmt::format("{} {} {} {} {} {} {}", fmt::ptr(first.setup), has_direct_calls(example.program),
                  example.calls.size(), is_for_training(example), generators_of({.program = example.program}).torch,
                  first.heading.family == "data_dependent", kComplex.contains(example.dtype));
  for (const Cell* cell : group) {
    if (cell->episode) kinship += fmt::format(" {}={}", cell->episode->knob, cell->episode->values);
  }
  return kinship;
}

}  // namespace

std::vector<Batch> plan_batches(const Batch& cells) {
  std::vector<Batch> batches;
  for (const std::vector<Batch>& kin : grouped_by(by_example(cells), kinship_of)) {
    const std::size_t parts = (kin.size() + kExamplesInBatch - 1) / kExamplesInBatch;
    batches.append_range(split_batch(kin | std::views::join | std::ranges::to<Batch>(), parts));
  }
  return batches;
}

std::vector<Batch> split_batch(const Batch& cells, std::size_t parts) {
  const std::vector<Batch> groups = by_example(cells);
  std::vector<Batch> batches(std::min(parts, groups.size()));
  for (std::size_t index = 0; index < groups.size(); ++index) {
    batches[index * batches.size() / groups.size()].append_range(groups[index]);
  }
  return batches;
}

std::size_t count_examples(const Batch& cells) { return by_example(cells).size(); }

}  // namespace stalemate::conformance
