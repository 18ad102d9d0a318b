#include "fuzz/search/statistics.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <ranges>
#include <set>

#include <magic_enum/magic_enum.hpp>

#include "corpus/calls/catalogue.hpp"
#include "corpus/calls/direct_call.hpp"
#include "corpus/ir/walk.hpp"
#include "corpus/python/python_walk.hpp"
#include "corpus/tables/backends.hpp"
#include "corpus/tables/delivery.hpp"
#include "corpus/tables/knobs.hpp"

namespace stalemate {
namespace {

// The call that a step is, or whose backward pass it is.
const CallPrediction& call_of(const Prediction& prediction, std::size_t step) {
  return *std::prev(std::ranges::upper_bound(prediction, step, {}, &CallPrediction::step));
}

// The knobs that the history has set when a step runs, and those that the program sets itself.
std::map<std::string, std::string> knobs_at(const Case& subject, std::size_t index) {
  std::map<std::string, std::string> knobs;
  for (const Step& step : subject.history | std::views::take(index)) {
    if (const auto* setting = std::get_if<SetKnob>(&step)) knobs[setting->knob] = setting->value;
    if (std::holds_alternative<Restart>(step)) knobs.clear();
  }
  if (const auto* call = std::get_if<Call>(&subject.history[index])) {
    for (const SetKnob& context : call->contexts) knobs[context.knob] = context.value;
  }
  for (const Statement* statement : statements_of(subject.program)) {
    if (!form_row_of(*statement).has_setting) continue;
    if (const SetKnob setting = setting_of(*statement); !names_autocast_object(setting))
      knobs[setting.knob] = setting.value;
  }
  return knobs;
}

double graphs_compiled(const Case& subject, const StepObservation& step) {
  const auto counted = [&](const char* name) { return step.counters.contains(name) ? step.counters.at(name) : 0; };
  if (subject.options.path != Path::compile) return static_cast<double>(counted("delivery.captured"));
  return static_cast<double>(backend_of(subject.options.backend).has_disk_caches
                                 ? counted("inductor.fxgraph_cache_miss") + counted("inductor.fxgraph_cache_bypass")
                                 : counted("stats.unique_graphs"));
}

// Each direct call of the main function that takes an argument, with the dtype of the first.
std::set<std::pair<std::string, DType>> direct_uses(const Program& program, const Call& call) {
  std::map<Name, DType> dtypes;
  for (const auto& [name, argument] : std::views::zip(program.main.parameters, call.arguments)) {
    if (const auto* tensor = std::get_if<TensorSpec>(&argument)) dtypes[name] = tensor->dtype;
  }
  std::set<std::pair<std::string, DType>> uses;
  for (const Statement& statement : program.main.body) {
    const std::vector<const Name*> reads = reads_of(statement);
    const auto first = std::ranges::find_if(reads, [&](const Name* name) { return dtypes.contains(*name); });
    if (form_of(statement) == Form::direct && first != reads.end())
      uses.emplace(operator_called(program, statement), dtypes.at(**first));
  }
  return uses;
}

// An operator that Inductor leaves to ATen, or only takes a view for, is in no kernel.
void enter_triton_operators(Summary& summary, const StepVerdict& judged, const Observation& compiled) {
  const auto step = std::ranges::find(compiled.steps, judged.step, &StepObservation::step);
  if (!was_compared(judged) || step == compiled.steps.end() || step->error) return;
  for (const std::string& counter : step->counters | std::views::keys) {
    if (counter.starts_with(kTritonOperatorPrefix))
      ++summary.ops_in_triton[operator_of_function("torch." + counter.substr(kTritonOperatorPrefix.size()))];
  }
}

void enter_comparison(Summary& summary, const Case& subject, const CallPrediction& call, const StepVerdict& judged) {
  const std::size_t step = judged.step;
  ++summary.calls_compared;
  for (const auto& [knob, value] : knobs_at(subject, step)) ++summary.knobs_by_value[knob][value];
  // A call that raised or crashed on the compiled side has shown nothing of its operators.
  const auto* divergence = std::get_if<Divergence>(&judged.verdict);
  if (step != call.step || (divergence != nullptr && severity_of(divergence->kind) == Severity::loud)) return;
  auto used = direct_uses(subject.program, std::get<Call>(subject.history[step]));
  for (const OperatorUse& use : call.live) {
    if (is_tensor_operator(*use.row) && use.dtype) used.emplace(operator_of_row(use.row->name), *use.dtype);
  }
  for (const auto& [name, dtype] : used) ++summary.ops_by_dtype[name][std::string(name_of(dtype))];
}

}  // namespace

std::int64_t operators_compiled(const Case& subject, const Prediction& prediction, const Observation& compiled) {
  // Graph breaks cut a call into fragments, of which a later call may compile only some.
  double fragments = 1;
  for (const StepObservation& step : compiled.steps) fragments = std::max(fragments, graphs_compiled(subject, step));

  const auto direct_calls = std::ranges::count(statements_of(subject.program), Form::direct,
                                               [](const Statement* each) { return form_of(*each); });
  double count = 0;
  for (const StepObservation& step : compiled.steps) {
    const CallPrediction& call = call_of(prediction, step.step);
    const auto operators = std::ranges::count_if(call.live, [&](const OperatorUse& use) {
      return use.row->family != Family::python && (call.step == step.step || use.requires_grad);
    });
    if (!step.error && !step.fell_back)
      count += static_cast<double>(operators + (call.step == step.step ? direct_calls : 0)) *
               graphs_compiled(subject, step) / fragments;
  }
  return std::llround(count);
}

bool was_traced_whole(const Judgement& judgement) {
  const auto is_untraced = [](const Verdict& verdict) {
    const auto* abstention = std::get_if<Abstain>(&verdict);
    return abstention != nullptr &&
           (abstention->reason == Reason::refused || abstention->reason == Reason::not_compiled);
  };
  return std::ranges::none_of(judgement, [&](const StepVerdict& step) {
    return is_untraced(step.verdict) || std::ranges::any_of(step.values, is_untraced, &ValueVerdict::verdict);
  });
}

bool enter_case(Summary& summary, const Case& subject, const Prediction& prediction, const CaseResult& case_result) {
  const bool valid = !find_surprise(prediction, case_result.eager);
  ++summary.cases;
  ++summary.cases_by_backend[route_of(subject.options)];
  summary.valid_cases += static_cast<int>(valid);
  if (has_python(subject)) {
    ++summary.python_cases;
    summary.python_cases_traced += static_cast<int>(was_traced_whole(case_result.judgement));
    summary.python_cpu_s += case_result.cpu_s;
  }
  const auto is_declined = [](const StepObservation& step) {
    return step.fell_back || (step.error && step.error->declined);
  };
  summary.declined_cases += static_cast<int>(std::ranges::any_of(case_result.compiled.steps, is_declined));
  summary.ops_compiled += operators_compiled(subject, prediction, case_result.compiled);
  for (const StepObservation& step : case_result.compiled.steps) {
    for (const auto& [counter, count] : step.counters) {
      if (counter.starts_with(kPatternPrefix)) summary.patterns_fired[counter.substr(kPatternPrefix.size())] += count;
    }
  }
  summary.triton_cases += static_cast<int>(std::ranges::any_of(
      case_result.compiled.steps, [](const StepObservation& step) { return !step.triton_kernels.empty(); }));
  for (const StepVerdict& judged : case_result.judgement) {
    enter_triton_operators(summary, judged, case_result.compiled);
    if (const auto* abstention = std::get_if<Abstain>(&judged.verdict);
        abstention != nullptr && !was_compared(judged)) {
      ++summary.abstentions[std::string(magic_enum::enum_name(abstention->reason))];
    } else {
      enter_comparison(summary, subject, call_of(prediction, judged.step), judged);
    }
  }
  summary.distinct_ops = std::ssize(summary.ops_by_dtype);
  summary.distinct_knobs = std::ssize(summary.knobs_by_value);
  return valid;
}

}  // namespace stalemate
