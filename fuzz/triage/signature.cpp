#include "fuzz/triage/signature.hpp"

#include <algorithm>
#include <array>
#include <iterator>
#include <ranges>
#include <string_view>
#include <vector>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <magic_enum/magic_enum.hpp>

#include "corpus/ir/walk.hpp"
#include "corpus/operators/operator.hpp"
#include "corpus/storage/expectations.hpp"
#include "corpus/tables/delivery.hpp"
#include "fuzz/blame/blame.hpp"
#include "fuzz/blame/culprit.hpp"
#include "fuzz/reduce/symptom.hpp"
#include "oracles/paths.hpp"

namespace stalemate {
namespace {

constexpr std::string_view kAfter = " after ";
constexpr std::string_view kWith = " with ";
constexpr std::string_view kSeparator = ", ";

// Only a reduction that was cut short leaves more, and a title cannot hold them.
constexpr std::size_t kMostNamed = 8;

bool is_signed_by_symptom(const Finding& finding) { return finding.kind == Kind::exception && !finding.stale; }

bool loses_aliasing(const Finding& finding) {
  return finding.kind == Kind::aliasing && !finding.stale && finding.divergence.eager.starts_with("shared");
}

std::string listed(std::string_view preposition, const std::vector<std::string>& items) {
  if (items.empty()) return "";
  return fmt::format("{}{}", preposition, fmt::join(items | std::views::take(kMostNamed), kSeparator));
}

bool is_pointwise(const std::string& name) {
  return std::ranges::any_of(all_operators(), [&](const Operator& row) {
    return row.family == Family::pointwise && operator_of_row(row.name) == name;
  });
}

// Operators first, since they say the most. The data counts only where no operator does.
std::vector<std::string> ingredients_to_name(const Finding& finding, const Case& reduced,
                                             const Ingredients& operators) {
  std::vector<std::string> items(operators.begin(), operators.end());
  std::ranges::copy(features_of(reduced), std::back_inserter(items));
  if (operators.empty()) std::ranges::copy(data_of(reduced), std::back_inserter(items));
  if (is_of_arithmetic(finding) && data_of(reduced).contains(kIntegerInput)) items.emplace_back(kIntegerInput);
  return items;
}

bool is_of_integer_arithmetic(const Finding& finding) {
  return is_of_arithmetic(finding) && needs_of(finding).contains(kIntegerInput);
}

bool needs_part_of(const Finding& smaller, const Finding& larger) {
  const bool is_specific = !smaller.ops.empty() || !smaller.knobs.empty() || is_signed_by_changes(smaller) ||
                           (smaller.kind == Kind::aliasing && !needs_of(smaller).empty());
  return smaller.minimal && larger.minimal && is_specific && std::ranges::includes(needs_of(larger), needs_of(smaller));
}

// Where an exception was raised, if its symptom says.
std::string_view place_of(const Finding& finding) {
  const std::string_view symptom = finding.divergence.symptom;
  return symptom.contains(".py:") ? symptom.substr(symptom.rfind(' ', symptom.find(".py:")) + 1) : "";
}

// Whether the operator changes a Python container, or draws from Python's generator.
bool has_state(const std::string& name) {
  return std::ranges::any_of(all_operators(), [&](const Operator& row) {
    return row.family == Family::python && (row.writes || row.python_random) && operator_of_row(row.name) == name;
  });
}

// What Dynamo gets wrong about such an operator shows as any silent kind, at once or in a later call.
bool is_one_python_bug(const Finding& smaller, const Finding& larger) {
  const auto is_silent_in_dynamo = [](const Finding& finding) {
    return finding.minimal && finding.layer.starts_with("dynamo") && finding.severity == Severity::silent &&
           !is_signed_by_changes(finding);
  };
  return is_silent_in_dynamo(smaller) && is_silent_in_dynamo(larger) && std::ranges::any_of(smaller.ops, has_state) &&
         std::ranges::includes(larger.ops, smaller.ops);
}

// A layer that loses or leaks a knob in some construct does so with every knob that it handles in that way.
bool is_one_leak(const Finding& left, const Finding& right) {
  const auto construct_of = [](const Finding& finding) {
    Ingredients needs = needs_of(finding);
    for (const std::string& knob : finding.knobs) needs.erase(knob);
    return needs;
  };
  const auto leaks_knob = [](const Finding& finding) {
    return finding.kind == Kind::state_leak && finding.minimal && role_of(finding.divergence.path) == Role::knob;
  };
  return leaks_knob(left) && leaks_knob(right) && construct_of(left) == construct_of(right);
}

// A disk cache is only reached through Inductor, while a guard fails on every backend.
bool is_reached_by(const Finding& finding, const Case& reduced, const Case& witness) {
  return finding.stale ? route_of(reduced.options) == route_of(witness.options)
                       : finding.layer == layer_of(route_of(witness.options));
}

bool has_ingredients_of(const Finding& finding, const Case& reduced, const Case& witness, std::string_view kind) {
  if (!finding.minimal || !is_reached_by(finding, reduced, witness)) return false;
  if (is_signed_by_changes(finding)) return needs_of(finding) == changes_in(witness);
  if (reduced.program.model) return false;  // Its operators are unknown.
  // A reduced witness has nothing to spare, so what needs less than its signature is another bug.
  if (witness.origin == Origin::campaign && !is_signed_by_symptom(finding) && witness.issue &&
      !witness.issue->signatures.empty())
    return false;
  // Its needs name whole families, which would match too much.
  if (finding.kind == Kind::aliasing && finding.ops.empty()) return false;
  const auto could_be = [&](Kind other) {
    return kind == name_of(other) && basic_kind(other) == basic_kind(finding.kind);
  };
  if (!std::ranges::any_of(std::array{finding.kind, Kind::value, Kind::gradient, Kind::mutation}, could_be))
    return false;
  const Ingredients needs = is_signed_by_symptom(finding) ? ingredients_of(reduced) : needs_of(finding);
  return !needs.empty() && std::ranges::includes(ingredients_of(witness), needs) &&
         std::ranges::includes(features_of(reduced), features_of(witness));
}

// Whether the finding needs all that the signature names, and perhaps more to bring it to light.
bool elaborates(const Finding& finding, const std::string& signature) {
  const std::optional<Finding> listed = read_signature(signature);
  if (!listed || !finding.minimal || listed->stale != finding.stale || listed->layer != finding.layer) return false;
  const Ingredients needs = needs_of(*listed);
  if (is_of_integer_arithmetic(finding) && !needs.contains(kIntegerInput)) return false;
  const auto is_needed = [&](const std::string& name) { return needs.contains(name); };
  const bool is_specific = std::ranges::any_of(finding.ops, is_needed) || std::ranges::any_of(finding.knobs, is_needed);
  return is_specific && !is_signed_by_changes(finding) && basic_kind(listed->kind) == basic_kind(finding.kind) &&
         signature.contains("lost ") == loses_aliasing(finding) && std::ranges::includes(needs_of(finding), needs);
}

}  // namespace

bool is_of_arithmetic(const Finding& finding) {
  return basic_kind(finding.kind) == Kind::value && !finding.stale && !finding.ops.empty() &&
         std::ranges::all_of(finding.ops, is_pointwise);
}

bool is_signed_by_changes(const Finding& finding) { return finding.stale && finding.signature.contains(kAfter); }

bool is_signed_by_operators(const Finding& finding, const Case& reduced) {
  // A draw that was compiled in shows only once eager draws another number, so any step may seem to be needed.
  return finding.stale ? changes_in(reduced).empty() || generators_of(reduced).python : !is_signed_by_symptom(finding);
}

void sign(Finding& finding, const Case& reduced, const Ingredients& operators) {
  const bool by_operators = is_signed_by_operators(finding, reduced);
  const std::set<std::string> knobs = knobs_in(reduced);
  finding.knobs.assign(knobs.begin(), knobs.end());
  if (const auto& model = reduced.program.model) finding.model = fmt::format("{}:{}", model->file, model->name);
  finding.ops.clear();
  std::ranges::copy_if(operators_in(reduced), std::back_inserter(finding.ops),
                       [&](const std::string& name) { return !by_operators || operators.contains(name); });

  finding.signature = fmt::format("{}{}{} in {}", finding.stale ? "stale " : "", loses_aliasing(finding) ? "lost " : "",
                                  name_of(finding.kind), finding.layer);
  if (by_operators) {
    finding.signature += listed(kWith, ingredients_to_name(finding, reduced, operators));
  } else if (finding.stale) {
    const Ingredients changes = changes_in(reduced);
    finding.signature += listed(kAfter, {changes.begin(), changes.end()});
  } else {
    finding.signature += ": " + finding.divergence.symptom;
  }
}

std::optional<Finding> read_signature(std::string_view signature) {
  Finding finding{.signature = std::string(signature)};
  const auto skip = [&](std::string_view words) {
    const bool found = signature.starts_with(words);
    if (found) signature.remove_prefix(words.size());
    return found;
  };
  finding.stale = skip("stale ");
  skip("lost ");
  for (const Kind kind : magic_enum::enum_values<Kind>()) {
    if (!skip(fmt::format("{} in ", name_of(kind)))) continue;
    finding.kind = kind;
    finding.layer = signature.substr(0, signature.find_first_of(" :"));
    signature.remove_prefix(finding.layer.size());
    if (skip(": ")) finding.divergence.symptom = signature;
    return finding;
  }
  return std::nullopt;
}

Ingredients needs_of(const Finding& finding) {
  const std::string_view preposition = is_signed_by_changes(finding) ? kAfter : kWith;
  const std::size_t start = finding.signature.find(preposition);
  if (is_signed_by_symptom(finding) || start == std::string::npos) return {};
  Ingredients needs;
  for (const auto item :
       std::string_view(finding.signature).substr(start + preposition.size()) | std::views::split(kSeparator)) {
    needs.emplace(std::string_view(item));
  }
  return needs;
}

bool have_one_cause(const Finding& left, const Finding& right) {
  if (left.model != right.model) return false;
  if (left.signature == right.signature) return true;
  if (left.known && right.known) return left.known->title == right.known->title;
  if (is_one_python_bug(left, right) || is_one_python_bug(right, left)) return true;
  if (left.stale != right.stale || left.layer != right.layer) return false;
  // Stale code can go wrong in any way.
  if (is_signed_by_changes(left) || is_signed_by_changes(right)) {
    return is_signed_by_changes(left) && is_signed_by_changes(right) &&
           (needs_of(left) == needs_of(right) || needs_part_of(left, right) || needs_part_of(right, left));
  }
  if (basic_kind(left.kind) != basic_kind(right.kind)) return false;
  if (is_signed_by_symptom(left)) return !place_of(left).empty() && place_of(left) == place_of(right);
  if (is_one_leak(left, right)) return true;
  if (is_of_integer_arithmetic(left) != is_of_integer_arithmetic(right)) return false;
  // Memory that is shared when it should not be is another bug than the reverse.
  if (loses_aliasing(left) != loses_aliasing(right)) return false;
  if (is_single_part(left.culprit) && is_single_part(right.culprit)) return left.culprit == right.culprit;
  return needs_of(left) == needs_of(right) || needs_part_of(left, right) || needs_part_of(right, left);
}

std::optional<KnownIssue> find_known_issue(const Finding& finding, const Case& reduced,
                                           std::span<const Case> witnesses) {
  std::optional<KnownIssue> similar;
  std::optional<KnownIssue> simpler;
  std::size_t longest = 0;  // Of the simpler signatures, that which says the most is the likeliest.
  for (const Case& witness : witnesses) {
    const Expectation* expected = expectation_for(witness, finding.target.torch_version);
    if (!witness.issue || expected == nullptr || expected->diverges.empty()) continue;
    const bool is_telling = !reduced.program.model || !is_signed_by_operators(finding, reduced);
    if (is_telling && std::ranges::contains(witness.issue->signatures, finding.signature)) return witness.issue;
    if (!similar && has_ingredients_of(finding, reduced, witness, expected->diverges)) similar = witness.issue;
    for (const std::string& signature : witness.issue->signatures) {
      if (!is_telling || signature.size() <= longest || !elaborates(finding, signature)) continue;
      simpler = witness.issue;
      longest = signature.size();
    }
  }
  return similar ? similar : simpler;
}

}  // namespace stalemate
