#include "fuzz/triage/docket.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "corpus/storage/codec.hpp"
#include "corpus/tables/knobs.hpp"
#include "fuzz/blame/blame.hpp"
#include "fuzz/reduce/slice.hpp"
#include "fuzz/reduce/symptom.hpp"

namespace stalemate {
namespace {

// More than a campaign ever gets through, and few enough to rank them all at each offer.
constexpr std::size_t kCapacity = 256;

// The weights of dullness. One unit is about what a dozen more statements cost to reduce.
constexpr double kPerStatement = 1.0 / 12;
constexpr double kPerSeverity = 3;
constexpr double kStaleBonus = 8;    // Stale bugs are rare, and no other fuzzer finds them.
constexpr double kResemblance = 12;  // After every suspect that resembles nothing, unless its profile is worn out.
constexpr double kPrecedent = 6;     // A known issue is no news, but it is still owed its one finding.
constexpr double kPerAttempt = 1;
constexpr double kUnderWay = 4;  // Two threads would probably reduce the same bug.

// A resemblance that has proved right this often, and this many times more for each time that it was wrong, is believed
// without a run. One in every few is still investigated, in case a second bug hides behind it.
constexpr int kConfirmationsToPresume = 3;
constexpr int kPresumedForEachCheck = 10;

Specimen boldest_slice(const Suspect& suspect) {
  return {.subject = slices_of({suspect.subject, suspect.divergence}).front(), .divergence = suspect.divergence};
}

// Earlier calls agreed, and something has changed since. It is telling if the compiler answered from a cache even so.
double staleness_of(const Suspect& suspect, const Ingredients& changes) {
  if (changes.empty()) return 0;
  if (suspect.counters.contains("inductor.fxgraph_cache_hit")) return 1;
  const bool compiled = suspect.counters.contains("stats.unique_graphs") || suspect.divergence.kind == Kind::exception;
  return (compiled ? 0.2 : 0.6) / std::sqrt(static_cast<double>(changes.size()));
}

bool resembles_a_finding(const DocketEntry& entry) {
  return std::ranges::any_of(entry.resembles, [](const auto& cause) { return !cause->needs.empty(); });
}

bool is_among(const DocketEntry& entry, Docket::Among among) {
  return among == Docket::Among::all || !entry.is_familiar();
}

}  // namespace

DocketEntry::DocketEntry(Suspect offered)
    : suspect(std::move(offered)),
      id(fingerprint(suspect.subject)),
      description(boldest_slice(suspect)),
      staleness(staleness_of(suspect, description.changes)) {
  const bool one_change = description.changes.size() == 1;
  profile = {description.kind, description.backend, description.symptom,
             one_change ? *description.changes.begin() : ""};
}

bool DocketEntry::is_familiar() const {
  // Inductor's programs are long, and most hold some operator that is known to give wrong values.
  if (description.backend == "inductor" && basic_kind(description.kind) == Kind::value) return false;
  return has_precedent || resembles_a_finding(*this);
}

void Docket::add(DocketEntry entry) {
  entry.has_precedent = precedents_.cover(entry.description);
  entry.resembles = casebook_.resembled_by(entry.description);
  if (is_presumed_repeat(entry)) {
    ++repeats_;
    return;
  }
  waiting_.push_back(std::move(entry));
  if (waiting_.size() <= kCapacity) return;
  waiting_.erase(std::ranges::max_element(waiting_, {}, [&](const DocketEntry& other) { return dullness(other); }));
}

bool Docket::has_any(Among among) const {
  return std::ranges::any_of(waiting_, [&](const DocketEntry& entry) { return is_among(entry, among); });
}

DocketEntry Docket::take(Among among) {
  const auto best = std::ranges::min_element(
      waiting_, {}, [&](const DocketEntry& entry) { return std::pair(!is_among(entry, among), dullness(entry)); });
  DocketEntry entry = std::move(*best);
  waiting_.erase(best);
  taken_.insert(entry.id);
  fatigue_[entry.profile] += kPerAttempt + kUnderWay;
  return entry;
}

void Docket::close(const DocketEntry& entry, const Conclusion& conclusion) {
  taken_.erase(entry.id);
  fatigue_[entry.profile] -= kUnderWay;
  const auto* repeated = std::get_if<Repeated>(&conclusion);
  if (repeated != nullptr) ++repeats_;
  if (!std::holds_alternative<FindingReport>(conclusion)) fatigue_[entry.profile] += kPerAttempt;
  for (const auto& cause : entry.resembles) {
    Record& record = records_[{cause.get(), entry.description.kind}];
    if (repeated != nullptr) ++record.confirmed;
    if (std::holds_alternative<FindingReport>(conclusion)) ++record.refuted;
  }
  sweep();
}

std::set<std::uint64_t> Docket::unsettled() const {
  std::set<std::uint64_t> ids = taken_;
  for (const DocketEntry& entry : waiting_) ids.insert(entry.id);
  return ids;
}

bool Docket::is_presumed_repeat(const DocketEntry& entry) {
  return std::ranges::any_of(entry.resembles, [&](const auto& cause) {
    if (is_proved_by_resemblance(*cause)) return true;
    // Behind the outer graph cache, the inner one may be stale too.
    if (cause->needs.empty() || cause->finding.layer == kAotCacheLayer) return false;
    Record& record = records_[{cause.get(), entry.description.kind}];
    return record.confirmed >= kConfirmationsToPresume * (1 + record.refuted) &&
           ++record.presumed % kPresumedForEachCheck != 0;
  });
}

double Docket::dullness(const DocketEntry& entry) const {
  const auto fatigue = fatigue_.find(entry.profile);
  const double familiarity =
      resembles_a_finding(entry) ? kResemblance : kPrecedent * static_cast<int>(entry.has_precedent);
  return (kPerSeverity * std::to_underlying(severity_of(entry.description.kind))) +
         (kPerStatement * static_cast<double>(entry.description.statements)) - (kStaleBonus * entry.staleness) +
         familiarity + (fatigue == fatigue_.end() ? 0 : fatigue->second);
}

void Docket::sweep() {
  repeats_ += static_cast<std::int64_t>(std::erase_if(waiting_, [&](DocketEntry& entry) {
    entry.resembles = casebook_.resembled_by(entry.description);
    return is_presumed_repeat(entry);
  }));
}

}  // namespace stalemate
