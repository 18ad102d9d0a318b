// When two divergences count as the same symptom.
#pragma once

#include <cstddef>
#include <cstdint>

#include "corpus/ir/case.hpp"
#include "oracles/verdict.hpp"

namespace stalemate {

// A valid case, and the check that fails on it.
struct Specimen {
  Case subject;
  Divergence divergence;
};

// Wrong elements are one symptom, whether they are seen in a result, in a gradient or in an input afterwards.
Kind basic_kind(Kind kind);

// Whether `found` is `wanted` again, or something more basic that could have led to it, as a wrong dtype leads to a
// wrong value. It is never less severe.
bool could_explain(const Divergence& found, const Divergence& wanted);

// The earliest divergence that is `wanted` again, or null. Only at the last step may it be of a more basic kind: before
// that it would have been seen already, had it been the cause.
const Divergence* find_symptom(const Judgement& judgement, const Divergence& wanted);

enum class TrialOutcome : std::uint8_t { diverges, agrees, unclear };

// What became of `wanted` in an experiment on the same history.
TrialOutcome outcome_of(const Judgement& judgement, const Divergence& wanted);

}  // namespace stalemate
