#include "fuzz/triage/precedents.hpp"

#include <algorithm>
#include <optional>
#include <string>
#include <utility>

#include "corpus/storage/expectations.hpp"
#include "fuzz/triage/signature.hpp"

namespace stalemate {
namespace {

bool reaches_layer(const std::string& route, const std::string& layer) {
  if (layer.starts_with("dynamo")) return true;
  if (layer == "aotautograd") return route != "eager";
  return route == (layer.ends_with("-cache") ? "inductor" : layer);
}

bool could_be_signed_as(const Description& description, const Finding& finding) {
  if (!reaches_layer(description.backend, finding.layer)) return false;
  if (!finding.divergence.symptom.empty()) return description.symptom == finding.divergence.symptom;
  const Ingredients needs = needs_of(finding);
  if (needs.empty()) return false;
  if (is_signed_by_changes(finding)) return std::ranges::includes(description.changes, needs);
  // Too many programs hold such an operator for that to mean anything.
  if (finding.layer == "inductor" && basic_kind(finding.kind) == Kind::value) return false;
  return basic_kind(description.kind) == basic_kind(finding.kind) &&
         std::ranges::includes(description.ingredients, needs);
}

}  // namespace

Precedents::Precedents(std::span<const Case> witnesses, std::string_view torch_version) {
  for (const Case& witness : witnesses) {
    const Expectation* expected = expectation_for(witness, torch_version);
    if (!witness.issue || expected == nullptr || expected->diverges.empty()) continue;
    for (const std::string& signature : witness.issue->signatures) {
      if (std::optional<Finding> finding = read_signature(signature)) findings_.push_back(std::move(*finding));
    }
  }
}

bool Precedents::cover(const Description& description) const {
  return std::ranges::any_of(findings_,
                             [&](const Finding& finding) { return could_be_signed_as(description, finding); });
}

}  // namespace stalemate
