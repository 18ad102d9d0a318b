// When two divergences count as the same symptom.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "corpus/ir/case.hpp"
#include "oracles/verdict.hpp"

namespace stalemate {

// A valid case, and the check that fails on it.
struct FailingCase {
  Case subject;
  Divergence divergence;
  std::vector<Divergence> others;  // Every check that failed in the same run.
  double seen_s = 0;               // When the search met it.
  std::string seen_on;             // The TargetInfo::build on which it did, or empty if that is not known.
};

// The case with its main divergence and all the others. Empty if it has none.
std::optional<FailingCase> failing_case(const Case& subject, const Judgement& judgement);

// Wrong elements are one symptom, whether they are seen in a result, in a gradient or in an input afterwards.
Kind basic_kind(Kind kind);

// Whether the two are of one kind, and for an error or a leaked knob, of the same error or knob.
bool is_same_check(const Divergence& found, const Divergence& wanted);

// Whether `found` is `wanted` again, or something more basic that could have led to it, as a wrong dtype leads to a
// wrong value. It is never less severe.
bool could_explain(const Divergence& found, const Divergence& wanted);

// The earliest divergence that is `wanted` again, or null. Only at the last step may it be of a more basic kind: before
// that it would have been seen already, had it been the cause.
const Divergence* find_symptom(const Judgement& judgement, const Divergence& wanted);

enum class TrialOutcome : std::uint8_t { diverges, agrees, unclear };

// What became of `wanted` in an experiment whose history ends with the step that showed it.
TrialOutcome outcome_of(const Judgement& judgement, const Divergence& wanted);

}  // namespace stalemate
