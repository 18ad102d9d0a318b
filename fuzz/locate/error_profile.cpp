#include "fuzz/locate/error_profile.hpp"

#include <algorithm>
#include <optional>

#include "fuzz/locate/workaround.hpp"
#include "fuzz/run/case_run.hpp"
#include "oracles/elements.hpp"
#include "oracles/paths.hpp"

namespace stalemate {
namespace {

// The greatest difference over the greatest element, and at most 1.
std::optional<double> relative_error(const TensorData* eager, const TensorData* compiled) {
  const std::optional<Elements> expected = eager == nullptr ? std::nullopt : Elements::of(*eager);
  const std::optional<Elements> found = compiled == nullptr ? std::nullopt : Elements::of(*compiled);
  if (!expected || !found || expected->size() != found->size()) return std::nullopt;
  Real error = 0;
  Real scale = 0;
  for (std::size_t index = 0; index < expected->size(); ++index) {
    error = std::max(error, distance(expected->at(index), found->at(index)));
    scale = std::max(scale, magnitude(expected->at(index)));
  }
  return error == 0 ? 0 : static_cast<double>(std::min<Real>(error / scale, 1));
}

}  // namespace

std::vector<ModuleError> errors_along_modules(ExperimentRunner& runner, const Case& subject) {
  const auto last_step = [&](bool compiled) {
    const Watching outputs{.module = "module_outputs", .watcher = "ModuleOutputs(model)", .compiled = compiled};
    Observation run = runner.run_script(emit_watched(subject, outputs, runner.device()), kModelTimeLimit);
    return run.steps.empty() || run.steps.back().error ? StepObservation{} : std::move(run.steps.back());
  };
  const StepObservation eager = last_step(false);
  if (eager.values.size() < 2) return {};
  const StepObservation compiled = last_step(true);
  const auto error_at = [&](const std::string& path) {
    return relative_error(tensor_at(eager, path), tensor_at(compiled, path));
  };
  std::vector<ModuleError> errors;
  for (const auto& [path, leaf] : eager.values) {
    const std::string module = path.substr(path.find(' ') + 1);
    const std::optional<double> output = path.starts_with("grad ") ? std::nullopt : error_at(path);
    if (output) errors.push_back({name_of_module(module), *output, error_at("grad " + module)});
  }
  return errors;
}

}  // namespace stalemate
