#include "tests/support/observations.hpp"

#include <boost/pfr.hpp>
#include <fmt/format.h>

namespace stalemate {
namespace {

bool is_same_leaf(const Leaf& left, const Leaf& right) {
  return left.index() == right.index() &&
         std::visit([&]<class Data>(const Data& data) { return boost::pfr::eq_fields(data, std::get<Data>(right)); },
                    left);
}

// The others also count work that PyTorch does once in a process.
std::map<std::string, std::int64_t> graph_counters(const StepObservation& step) {
  auto counters = step.counters;
  std::erase_if(counters, [](const auto& counter) {
    const std::string& name = counter.first;
    return !name.starts_with("stats.") && !name.starts_with("aot_autograd.") && !name.starts_with("inductor.fxgraph");
  });
  return counters;
}

std::string error_type(const StepObservation& step) { return step.error ? step.error->type : "none"; }

std::string step_difference(const StepObservation& left, const StepObservation& right) {
  if (left.step != right.step) return "its index";
  if (error_type(left) != error_type(right)) return fmt::format("{} against {}", error_type(left), error_type(right));
  if (left.ran_compiled_code != right.ran_compiled_code) return "whether compiled code ran";
  if (graph_counters(left) != graph_counters(right)) return "the counters";
  if (left.recompile_reasons.size() != right.recompile_reasons.size()) return "the recompile reasons";
  if (left.values.size() != right.values.size()) return "the number of values";
  for (const auto& [path, leaf] : left.values) {
    const auto other = right.values.find(path);
    if (other == right.values.end() || !is_same_leaf(leaf, other->second)) return path;
  }
  return "";
}

}  // namespace

std::string first_difference(const Observation& left, const Observation& right) {
  if (left.ending.index() != right.ending.index() || left.unfinished_step != right.unfinished_step) return "the ending";
  if (left.steps.size() != right.steps.size()) return "the number of steps";
  for (std::size_t index = 0; index < left.steps.size(); ++index) {
    const std::string difference = step_difference(left.steps[index], right.steps[index]);
    if (!difference.empty()) return fmt::format("step {}: {}", left.steps[index].step, difference);
  }
  return "";
}

}  // namespace stalemate
