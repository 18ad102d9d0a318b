#include "fuzz/check/rows.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <magic_enum/magic_enum.hpp>

#include "oracles/failures.hpp"
#include "oracles/paths.hpp"
#include "reports/text/figures.hpp"
#include "reports/text/finding_text.hpp"

namespace stalemate {
namespace {

std::string outline_of(const Leaf* leaf) {
  if (const auto* tensor = std::get_if<TensorData>(leaf)) return fmt::format("{}{}", tensor->dtype, tensor->shape);
  return leaf == nullptr ? "" : std::get<PythonData>(*leaf).type;
}

// The first result that is a tensor, if there is one.
std::string main_result(const StepObservation& step) {
  const auto found = std::ranges::find_if(step.values, [](const auto& entry) {
    return role_of(entry.first) == Role::result && std::holds_alternative<TensorData>(entry.second);
  });
  return found == step.values.end() ? "result" : found->first;
}

void show_step(const CaseResult& case_result, std::size_t step, CheckRow& row) {
  const StepObservation* eager = find_step(case_result.eager, step);
  const StepObservation* compiled = find_step(case_result.compiled, step);
  if (eager == nullptr) return;
  row.result = main_result(*eager);
  row.eager = outline_of(leaf_at(*eager, row.result));
  if (compiled != nullptr)
    row.compiled = compiled->error ? describe(*compiled->error) : outline_of(leaf_at(*compiled, row.result));
}

}  // namespace

CheckRow heading_of(const History& history) {
  const Case& subject = history.subject;
  const std::optional<DType> dtype = subject.program.model.and_then([](const UserModel& model) { return model.dtype; });
  return {.path = std::string(name_of(subject.options.path)),
          .dtype = std::string(dtype ? name_of(*dtype) : ""),
          .history = history.title};
}

std::optional<LargestError> largest_error_of(const Judgement& judgement) {
  std::optional<LargestError> largest;
  for (const StepVerdict& step : judgement) {
    for (const auto& [path, verdict] : step.values) {
      const auto* abstention = std::get_if<Abstain>(&verdict);
      if (abstention == nullptr || !abstention->nearest) continue;
      const LargestError found{path, abstention->nearest->error, abstention->nearest->allowance};
      if (!largest || found.share() > largest->share()) largest = found;
    }
  }
  return largest;
}

CheckRow row_for_history(const CaseResult& case_result, CheckRow row) {
  const Judgement& judgement = case_result.judgement;
  show_step(case_result, judgement.front().step, row);
  const std::vector<NotCompared> left_out = values_not_compared(judgement, row);
  const auto compared = std::ranges::count_if(judgement, was_compared);
  std::vector<std::string> remarks;
  if (compared > 0 && compared < std::ssize(judgement)) {
    remarks.push_back(fmt::format("{} of {}", compared, counted(std::ssize(judgement), "step")));
  }
  // The first value that has a reason stands for the others that have it.
  for (std::set<std::string> seen; const NotCompared& value : left_out) {
    if (!seen.insert(value.reason).second) continue;
    remarks.push_back(
        fmt::format("{}{}{}", value.value, value.value.empty() ? "" : ": ", meaning_of_abstention(value.reason)));
  }
  const std::optional<LargestError> rounding = largest_error_of(judgement);
  if (rounding)
    remarks.push_back(
        fmt::format("{}: error {:.1e}, allowed {:.1e}", rounding->value, rounding->error, rounding->allowance));
  row.detail = fmt::to_string(fmt::join(remarks, "; "));

  if (compared > 0 && left_out.empty()) {
    row.verdict = rounding ? "within rounding" : "agrees";
  } else if (compared > 0) {
    row.verdict = "partly compared";
  } else if (std::ranges::contains(left_out, magic_enum::enum_name(Reason::not_captured), &NotCompared::reason)) {
    row.verdict = "skipped";
    row.detail = meaning_of_abstention(magic_enum::enum_name(Reason::not_captured));
  } else {
    row.verdict = "no verdict";
  }
  return row;
}

std::vector<NotCompared> values_not_compared(const Judgement& judgement, const CheckRow& heading) {
  std::vector<NotCompared> values;
  std::set<std::pair<std::string, Reason>> seen;
  const auto add = [&](const std::string& value, const Verdict& verdict) {
    const auto* abstention = std::get_if<Abstain>(&verdict);
    if (abstention == nullptr || is_rounding(abstention->reason) || !seen.emplace(value, abstention->reason).second)
      return;
    values.push_back({.path = heading.path,
                      .dtype = heading.dtype,
                      .history = heading.history,
                      .value = value,
                      .reason = std::string(magic_enum::enum_name(abstention->reason))});
  };
  for (const StepVerdict& step : judgement) {
    if (step.values.empty()) add("", step.verdict);
    for (const ValueVerdict& value : step.values) add(value.path, value.verdict);
  }
  return values;
}

CheckRow row_for_divergence(const Divergence& divergence, CheckRow row) {
  const auto shown = [](const std::string& text) {
    return text.starts_with("torch.") ? text.substr(text.find('.') + 1) : text;
  };
  row.result = divergence.property == Property::dtype ? divergence.path : check_of(divergence);
  row.eager = shown(divergence.eager);
  row.compiled = shown(divergence.compiled);
  row.verdict = name_of(divergence.kind);
  if (const auto& elements = divergence.elements) {
    row.detail = fmt::format("{} of {} elements", elements->differing, elements->total);
  }
  return row;
}

void mark_explained(CheckRow& row, const Finding& finding) {
  row.finding = finding.signature;
  // Several knobs share some histories.
  if (!finding.knobs.empty() && !row.history.starts_with(finding.knobs.front()))
    row.detail += fmt::format("{}with {}", row.detail.empty() ? "" : ", ", fmt::join(finding.knobs, " and "));
  row.verdict = fmt::format("DIVERGES: {}{}", finding.stale ? "stale " : "", row.verdict);
}

void mark_unconfirmed(CheckRow& row) {
  row.detail =
      fmt::format("{} differed once, and not again in a clean process", std::exchange(row.verdict, "no verdict"));
}

}  // namespace stalemate
