#include "fuzz/search/ledger.hpp"

#include <algorithm>
#include <map>
#include <ranges>
#include <set>

#include <magic_enum/magic_enum.hpp>

namespace stalemate {
namespace {

// The call that a step is, or whose backward pass it is.
const CallPrediction& call_of(const Prediction& prediction, std::size_t step) {
  return *std::prev(std::ranges::upper_bound(prediction, step, {}, &CallPrediction::step));
}

// The knobs that the history has set when a step runs.
std::map<std::string, std::string> knobs_at(const Case& subject, std::size_t index) {
  std::map<std::string, std::string> knobs;
  for (const Step& step : subject.history | std::views::take(index)) {
    if (const auto* setting = std::get_if<SetKnob>(&step)) knobs[setting->knob] = setting->value;
    if (std::holds_alternative<Restart>(step)) knobs.clear();
  }
  if (const auto* call = std::get_if<Call>(&subject.history[index])) {
    for (const SetKnob& context : call->contexts) knobs[context.knob] = context.value;
  }
  return knobs;
}

void enter_comparison(Summary& summary, const Case& subject, const CallPrediction& call, std::size_t step) {
  ++summary.calls_compared;
  for (const auto& [knob, value] : knobs_at(subject, step)) ++summary.knobs_by_value[knob][value];
  if (step != call.step) return;
  std::set<std::pair<std::string_view, DType>> used;
  for (const OperatorUse& use : call.live) {
    if (is_tensor_operator(*use.row) && use.dtype) used.emplace(operator_of_row(use.row->name), *use.dtype);
  }
  for (const auto& [name, dtype] : used) ++summary.ops_by_dtype[std::string(name)][std::string(name_of(dtype))];
}

}  // namespace

std::int64_t operators_compiled(const Case& subject, const Prediction& prediction, const Observation& compiled) {
  std::int64_t count = 0;
  for (const StepObservation& step : compiled.steps) {
    const CallPrediction& call = call_of(prediction, step.step);
    const bool is_backward = call.step != step.step;
    const bool made_graph = subject.options.backend == "inductor"
                                ? step.counters.contains("inductor.fxgraph_cache_miss") ||
                                      step.counters.contains("inductor.fxgraph_cache_bypass")
                                : step.counters.contains("stats.unique_graphs");
    if (!made_graph || step.error) continue;
    count += std::ranges::count_if(call.live, [&](const OperatorUse& use) {
      return use.row->family != Family::python && (!is_backward || use.requires_grad);
    });
  }
  return count;
}

bool enter_case(Summary& summary, const Case& subject, const Prediction& prediction, const Examination& examination) {
  const bool valid = !find_surprise(prediction, examination.eager);
  ++summary.cases;
  ++summary.cases_by_backend[subject.options.backend];
  summary.valid_cases += static_cast<int>(valid);
  summary.ops_compiled += operators_compiled(subject, prediction, examination.compiled);
  for (const auto& [step, verdict] : examination.judgement) {
    if (const auto* abstention = std::get_if<Abstain>(&verdict)) {
      ++summary.abstentions[std::string(magic_enum::enum_name(abstention->reason))];
    } else {
      enter_comparison(summary, subject, call_of(prediction, step), step);
    }
  }
  summary.distinct_ops = std::ssize(summary.ops_by_dtype);
  summary.distinct_knobs = std::ssize(summary.knobs_by_value);
  return valid;
}

}  // namespace stalemate
