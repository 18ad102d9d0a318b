#include "oracles/reference/model.hpp"

#include <algorithm>
#include <ranges>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "corpus/ir/walk.hpp"
#include "corpus/overloaded.hpp"
#include "corpus/validation/validation.hpp"
#include "oracles/reference/timeline.hpp"

namespace stalemate {
namespace {

bool same_shape(const Ints& predicted, const Ints& seen) {
  return std::ranges::equal(predicted, seen,
                            [](auto size, auto actual) { return size == actual || size == kUnknownSize; });
}

// The stride of a dimension without a second element means nothing.
bool same_strides(const Ints& predicted, const TensorData& seen) {
  if (numel(seen.shape) == 0) return true;
  return std::ranges::all_of(std::views::zip(seen.shape, predicted, seen.strides), [](const auto& dimension) {
    const auto& [size, stride, actual] = dimension;
    return size == 1 || stride == actual;
  });
}

std::optional<std::string> compare_tensor(const Tensor& predicted, const TensorData& seen) {
  if (name_of(predicted.dtype) != seen.dtype) return fmt::format("is {}, not {}", seen.dtype, name_of(predicted.dtype));
  if (!same_shape(predicted.shape, seen.shape)) return fmt::format("has shape {}, not {}", seen.shape, predicted.shape);
  if (predicted.requires_grad != seen.requires_grad) return fmt::format("has requires_grad={}", seen.requires_grad);
  if (predicted.strides && !same_strides(*predicted.strides, seen)) {
    return fmt::format("has strides {}, not {}", seen.strides, *predicted.strides);
  }
  return std::nullopt;
}

std::optional<std::string> compare_result(const Value& predicted, const Leaf& seen) {
  if (std::holds_alternative<Unpredicted>(predicted)) return std::nullopt;
  const auto* tensor = std::get_if<Tensor>(&predicted);
  if (const auto* data = std::get_if<TensorData>(&seen)) {
    return tensor != nullptr ? compare_tensor(*tensor, *data) : "is a tensor";
  }
  const auto& python = std::get<PythonData>(seen);
  const auto* flag = std::get_if<bool>(&predicted);
  const auto* whole = std::get_if<std::int64_t>(&predicted);
  const bool wrong = tensor != nullptr || (flag != nullptr && python.repr != (*flag ? "True" : "False")) ||
                     (whole != nullptr && python.repr != fmt::to_string(*whole)) ||
                     (std::holds_alternative<double>(predicted) && python.type != "float");
  return wrong ? std::optional(fmt::format("is the {} {}", python.type, python.repr)) : std::nullopt;
}

std::optional<std::string> compare_step(const CallPrediction* call, const StepObservation& seen) {
  const bool raises = call != nullptr && call->raises;
  if (seen.error && call != nullptr && call->may_raise) return std::nullopt;
  if (seen.error && !raises) return fmt::format("raised {}: {}", seen.error->type, seen.error->message);
  if (raises && !seen.error) return "did not raise";
  if (call == nullptr) return std::nullopt;
  for (const auto& [index, result] : std::views::enumerate(call->results)) {
    const std::string path = call->results.size() == 1 ? "result" : fmt::format("result[{}]", index);
    const auto leaf = seen.values.find(path);
    if (leaf == seen.values.end()) return fmt::format("{} is missing", path);
    if (const auto difference = compare_result(result, leaf->second)) return fmt::format("{} {}", path, *difference);
  }
  return std::nullopt;
}

bool changes_module_state(const Program& program, const Step& step) {
  return std::visit(
      Overloaded{
          [&](const SetSlot& change) { return belongs_to_module(find_slot(program, change.slot)->place); },
          [](const ChangeModule& change) { return change.change == ModuleChange::update; },
          [](const OneOf<Call, Backward, SetKnob, Redefine, Reset, Restart, ReloadArtifacts, Run> auto&) {
            return false;
          },
      },
      step);
}

bool has_unused_call(const Function* function) {
  const std::vector<const Statement*> statements = statements_of(function->body);
  std::set<std::string_view> read(function->results.begin(), function->results.end());
  for (const Statement* statement : statements | std::views::reverse) {
    const bool is_pure = form_of(*statement) == Form::transform ||
                         (form_of(*statement) == Form::direct && !is_write(*statement) && !statement->results.empty());
    if (is_pure && std::ranges::none_of(statement->results, [&](const Name& name) { return read.contains(name); }))
      return true;
    for (const Name* name : reads_of(*statement)) read.insert(*name);
  }
  return false;
}

// Features that are each well defined, and together are not.
std::optional<std::string> find_open_combination(const Case& subject) {
  const auto is_frozen_out = [&](const Step& step) { return changes_module_state(subject.program, step); };
  if (subject.options.settings.contains("freezing") && std::ranges::any_of(subject.history, is_frozen_out)) {
    return "freezing makes a module's tensors constants, so they must not be changed";
  }
  if (has_direct_calls(subject.program) && std::ranges::any_of(functions_of(subject.program), has_unused_call))
    return "a compiler may drop a call whose results are unused, and its errors with it";
  const std::set<std::string> knobs = knobs_in(subject);
  if (knobs.contains("flush_denormal") && knobs.contains("threads")) {
    return "flush_denormal reaches one thread only, so results depend on how work is shared out";
  }
  const auto sets_autocast = [](const Step& step) {
    return std::holds_alternative<SetKnob>(step) && std::get<SetKnob>(step).knob == "autocast";
  };
  if (subject.program.model && std::ranges::any_of(subject.history, sets_autocast)) {
    return "a model's inputs and its backward pass belong outside autocast, so that must be a context";
  }
  return std::nullopt;
}

}  // namespace

std::expected<Prediction, std::string> predict(const Case& subject) {
  if (auto reason = find_open_combination(subject)) return std::unexpected(std::move(*reason));
  if (subject.program.model) return std::unexpected("the program is a user's model");
  Prediction prediction;
  std::size_t index = 0;
  try {
    Timeline timeline(subject.program);
    for (const Step& step : subject.history) {
      timeline.take(step);
      if (std::holds_alternative<Call>(step)) prediction.push_back(*timeline.open_call());
      ++index;
    }
  } catch (const Invalid& invalid) {
    return std::unexpected(fmt::format("step {}: {}", index, invalid.what()));
  }
  return prediction;
}

bool is_valid(const Case& subject) {
  if (find_flaw(subject)) return false;
  return subject.program.model ? !find_open_combination(subject) : predict(subject).has_value();
}

std::optional<std::string> find_surprise(const Prediction& prediction, const Observation& eager) {
  for (const StepObservation& seen : eager.steps) {
    const auto call = std::ranges::find(prediction, seen.step, &CallPrediction::step);
    if (const auto surprise = compare_step(call == prediction.end() ? nullptr : &*call, seen)) {
      return fmt::format("step {}: {}", seen.step, *surprise);
    }
  }
  if (const auto* error = std::get_if<RaisedError>(&eager.ending)) {
    return fmt::format("outside any step: raised {}: {}", error->type, error->message);
  }
  if (const auto* crash = std::get_if<Crashed>(&eager.ending)) return fmt::format("crashed: {}", crash->cause);
  if (!std::holds_alternative<Finished>(eager.ending)) return "did not finish";
  return std::nullopt;
}

}  // namespace stalemate
