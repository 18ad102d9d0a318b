#include "reports/text/fuzzer_label.hpp"

#include <algorithm>
#include <cmath>

#include "corpus/ir/walk.hpp"
#include "reports/text/figures.hpp"

namespace stalemate {
namespace {

// Those of torch.testing.assert_close, for the least precise dtype that the script mentions.
Tolerance default_tolerance(std::string_view script) {
  constexpr double kAtol = 1e-5;
  if (script.contains("bfloat16") || script.contains("autocast")) return {.rtol = 1.6e-2, .atol = kAtol};
  if (script.contains("float16") || script.contains("half")) return {.rtol = 1e-3, .atol = kAtol};
  return {.rtol = 1.3e-6, .atol = kAtol};
}

bool exceeds(const DifferingElement& element, Tolerance tolerance) {
  const auto eager = number_in<double>(element.eager);
  const auto compiled = number_in<double>(element.compiled);
  if (!eager || !compiled) return false;
  return !std::isfinite(*eager) ||
         !(std::abs(*compiled - *eager) <= tolerance.atol + (tolerance.rtol * std::abs(*eager)));
}

// The table names such rows "argmax" or "sort.indices".
bool returns_indices(std::string_view row) {
  return (row.starts_with("arg") && row != "argwhere") || row.ends_with(".indices");
}

}  // namespace

std::string_view why_no_fuzzer_label(const FindingReport& report) {
  const Finding& finding = report.finding;
  if (report.reduced.program.model || !finding.model.empty())
    return "the program is a user's model, which no fuzzer generated";
  if (finding.kind != Kind::value && finding.kind != Kind::gradient && finding.kind != Kind::mutation) return "";
  if (std::ranges::any_of(operators_in(report.reduced), returns_indices)) {
    return "the result may rest on the index of a maximum, a minimum or a sort";
  }
  if (generators_of(report.reduced).torch && !report.reproducer.contains("fallback_random = True")) {
    return "the two sides may draw different random numbers";
  }
  const std::optional<ElementReport>& elements = finding.divergence.elements;
  if (!elements) return "";
  // Integers and booleans have no tolerance, and no higher precision.
  const auto is_exact = [](const DifferingElement& element) {
    return element.referee.empty() &&
           (number_in<std::int64_t>(element.eager) || element.eager == "True" || element.eager == "False");
  };
  if (elements->tolerance.rtol == 0 && elements->tolerance.atol == 0 && std::ranges::all_of(elements->worst, is_exact))
    return "";
  const Tolerance tolerance = default_tolerance(report.reproducer);
  if (std::ranges::none_of(elements->worst, [&](const auto& element) { return exceeds(element, tolerance); })) {
    return "the difference is not known to exceed the default tolerances";
  }
  if (!elements->eager_error || !elements->compiled_error || *elements->compiled_error <= *elements->eager_error) {
    return "no run in float64 shows that the compiled result is the worse one";
  }
  return "";
}

}  // namespace stalemate
