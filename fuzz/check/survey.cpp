#include "fuzz/check/survey.hpp"

#include <algorithm>
#include <optional>
#include <utility>

#include <fmt/format.h>

#include "corpus/overloaded.hpp"
#include "fuzz/run/case_run.hpp"
#include "fuzz/run/experiments.hpp"
#include "harness/emitter/device.hpp"
#include "harness/emitter/emitter.hpp"
#include "oracles/failures.hpp"
#include "reports/text/figures.hpp"

namespace stalemate {
namespace {

// In calls like the survey's. A history has a dozen steps, and half precision can be many times slower. Beyond that, a
// varied number has probably made a loop endless.
constexpr int kPatience = 90;

Observation call_once(Pool& pool, const UserModel& model, Precision precision) {
  return run_alone(pool, emit_survey(model, precision, Device(pool.info().device)), kModelTimeLimit);
}

std::optional<Scalar> scalar_of(const PythonData& value) {
  if (value.type == "bool") return value.repr == "True";
  if (value.type == "int") return number_in<std::int64_t>(value.repr);
  return value.type == "float" ? number_in<double>(value.repr) : std::nullopt;
}

void read_inputs(const StepObservation& inputs, Survey& found) {
  for (const auto& [path, leaf] : inputs.values) {
    if (const auto* tensor = std::get_if<TensorData>(&leaf)) {
      found.tensors.push_back(
          {.path = path, .dtype = tensor->dtype, .shape = tensor->shape, .requires_grad = tensor->requires_grad});
    } else if (const std::optional<Scalar> number = scalar_of(std::get<PythonData>(leaf))) {
      found.numbers.push_back({.path = path, .value = *number});
    }
  }
}

void read_facts(const StepObservation& facts, Survey& found) {
  const auto text = [&](const std::string& name) { return std::get<PythonData>(facts.values.at("fact." + name)).repr; };
  const auto holds = [&](const std::string& name) { return text(name) == "True"; };
  found.model.is_module = holds("is_module");
  found.model.capturable = holds("capturable");
  found.model.traceable = holds("traceable");
  found.has_modules = holds("has_modules");
  found.has_parameters = holds("has_parameters");
  found.training = holds("training");
  found.draws = holds("draws");
  found.writes = holds("writes");
  found.differentiable = holds("differentiable");
  found.keeps_state = holds("keeps_state");
  found.growth = {std::stoll(text("growing_dim")), std::stoll(text("growing_size")), std::stoll(text("growing_by"))};
  found.checksum = text("checksum");
  found.footprint = std::stoll(text("footprint"));
}

}  // namespace

Observation run_alone(Pool& pool, Script script, std::chrono::seconds time_limit) {
  JobResult result = pool.run({.scripts = {std::move(script)}, .time_limit = time_limit});
  if (std::holds_alternative<NotRun>(result.observations.at(0).ending)) throw Abandoned();
  return std::move(result.observations.front());
}

std::string failure_of(const Ending& ending, bool with_trace) {
  return std::visit(
      Overloaded{
          [&](const RaisedError& error) {
            if (error.type == "UsageError") return error.message;
            return with_trace ? "it fails in eager PyTorch:\n" + error.trace : describe(error);
          },
          [](const Crashed& crash) { return fmt::format("it ends its process ({}):\n{}", crash.cause, crash.output); },
          [](const TimedOut&) { return std::string("it does not finish in time"); },
          [](const OutOfMemory&) { return std::string("it runs out of memory in eager PyTorch"); },
          [](const auto&) { return std::string(); },
      },
      ending);
}

std::expected<Survey, std::string> survey(Pool& pool, const UserModel& model) {
  const auto start = std::chrono::steady_clock::now();
  const Observation run = call_once(pool, model, Precision::as_written);
  const auto taken = std::chrono::ceil<std::chrono::seconds>(std::chrono::steady_clock::now() - start);
  if (!std::holds_alternative<Finished>(run.ending)) return std::unexpected(failure_of(run.ending, true));
  Survey found{.model = model, .patience = std::min<std::chrono::seconds>(kPatience * taken, kModelTimeLimit)};
  read_inputs(run.steps.at(0), found);
  read_facts(run.steps.at(1), found);
  found.no_referee = failure_of(call_once(pool, model, Precision::float64).ending, false);
  return found;
}

std::int64_t weight_of(Pool& pool, const UserModel& model) {
  const Observation run = run_alone(pool, emit_weighing(model), kModelTimeLimit);
  if (!std::holds_alternative<Finished>(run.ending)) return 0;
  return std::stoll(std::get<PythonData>(run.steps.at(0).values.at("bytes")).repr);
}

}  // namespace stalemate
