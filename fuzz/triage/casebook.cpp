#include "fuzz/triage/casebook.hpp"

#include <algorithm>
#include <iterator>

#include "corpus/ir/walk.hpp"
#include "corpus/tables/delivery.hpp"
#include "fuzz/triage/signature.hpp"

namespace stalemate {
namespace {

// Each of PyTorch's backends runs all that the ones before it do, and a custom one may.
bool runs_all_of(const std::string& backend, const std::string& lower) {
  return backend == lower || lower == "eager" || (lower == "aot_eager" && backend != "eager");
}

bool resembles(const Description& description, const PastFinding& cause) {
  if (!runs_all_of(description.backend, cause.witness.backend)) return false;
  if (is_proved_by_resemblance(cause))
    return description.kind == Kind::exception && description.symptom == cause.witness.symptom;
  if (!cause.finding.minimal) return false;
  // Each check that eager makes is lost in a way of its own.
  if (description.kind == Kind::missed_error && description.symptom != cause.witness.symptom) return false;
  if (cause.finding.stale && !cause.witness.changes.empty())
    return std::ranges::includes(description.changes, cause.needs);
  // A wrong dtype or shape shows further on as almost anything.
  const Kind kind = cause.finding.kind;
  const bool upstream = (kind == Kind::dtype || kind == Kind::shape) && description.kind > kind && !cause.needs.empty();
  return (upstream || basic_kind(description.kind) == basic_kind(kind)) &&
         std::ranges::includes(description.ingredients, cause.needs);
}

}  // namespace

Description::Description(const Specimen& specimen)
    : kind(specimen.divergence.kind),
      symptom(specimen.divergence.symptom),
      backend(route_of(specimen.subject.options)),
      ingredients(ingredients_of(specimen.subject)),
      changes(changes_in(specimen.subject)),
      statements(statements_of(specimen.subject.program).size()) {}

std::shared_ptr<const PastFinding> Casebook::add(const Finding& finding, const Case& reduced) {
  const std::scoped_lock lock(mutex_);
  const auto same =
      std::ranges::find_if(causes_, [&](const auto& cause) { return have_one_cause(cause->finding, finding); });
  std::shared_ptr<const PastFinding> earlier = same == causes_.end() ? nullptr : *same;
  const bool is_new_form = std::ranges::none_of(causes_, [&](const auto& cause) {
    return cause->finding.signature == finding.signature && cause->finding.workaround == finding.workaround &&
           cause->finding.minimal >= finding.minimal;
  });
  if (is_new_form) {
    causes_.push_back(
        std::make_shared<PastFinding>(finding, Description({reduced, finding.divergence}), needs_of(finding)));
  }
  return earlier;
}

std::vector<std::shared_ptr<const PastFinding>> Casebook::resembled_by(const Description& description) const {
  const std::scoped_lock lock(mutex_);
  std::vector<std::shared_ptr<const PastFinding>> causes;
  std::ranges::copy_if(causes_, std::back_inserter(causes),
                       [&](const auto& cause) { return resembles(description, *cause); });
  return causes;
}

std::size_t Casebook::size() const {
  const std::scoped_lock lock(mutex_);
  return causes_.size();
}

bool is_proved_by_resemblance(const PastFinding& cause) {
  return cause.finding.kind == Kind::exception && !cause.finding.stale;
}

}  // namespace stalemate
