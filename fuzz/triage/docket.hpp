// The suspects that wait for triage, in order of novelty.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "fuzz/triage/casebook.hpp"
#include "fuzz/triage/investigation.hpp"
#include "fuzz/triage/precedents.hpp"
#include "fuzz/triage/triage.hpp"

namespace stalemate {

struct DocketEntry {
  // Suspects that are alike in kind, backend, symptom and the likeliest change are likely to end alike.
  using Profile = std::tuple<Kind, std::string, std::string, std::string>;

  explicit DocketEntry(Suspect offered);

  Suspect suspect;
  std::uint64_t id;         // Its case's fingerprint.
  Description description;  // Of its boldest slice.
  double staleness = 0;     // From 0 to 1.
  Profile profile;
  std::vector<std::shared_ptr<const PastFinding>> resembles;
  bool has_precedent = false;

  // Whether it will probably end as a repeat or as a known issue.
  [[nodiscard]] bool is_familiar() const;
};

// Bounded: when it is full, the least novel suspect is dropped. Not for several threads at once.
class Docket {
 public:
  explicit Docket(const Casebook& casebook, Precedents precedents = {})
      : casebook_(casebook), precedents_(std::move(precedents)) {}

  void add(DocketEntry entry);

  enum class Among : std::uint8_t { all, unfamiliar };

  [[nodiscard]] bool has_any(Among among) const;

  // The most novel suspect. There must be one.
  DocketEntry take(Among among = Among::all);

  // Learns from how a suspect ended, and sweeps the waiting ones against the casebook.
  void close(const DocketEntry& entry, const Conclusion& conclusion);

  void give_up(const DocketEntry& entry) { taken_.erase(entry.id); }

  // Drops the waiting suspects that the casebook now explains.
  void sweep();

  // The ids of those that wait, and of those that were taken and neither closed nor given up.
  [[nodiscard]] std::set<std::uint64_t> unsettled() const;

  [[nodiscard]] bool empty() const { return waiting_.empty(); }
  [[nodiscard]] std::int64_t repeats() const { return repeats_; }

 private:
  // How the suspects that resembled one cause have ended.
  struct Record {
    int confirmed = 0;
    int refuted = 0;
    int presumed = 0;
  };

  bool is_presumed_repeat(const DocketEntry& entry);
  [[nodiscard]] double dullness(const DocketEntry& entry) const;

  const Casebook& casebook_;
  Precedents precedents_;
  std::vector<DocketEntry> waiting_;
  std::set<std::uint64_t> taken_;
  std::map<DocketEntry::Profile, double> fatigue_;
  std::map<std::pair<const PastFinding*, Kind>, Record> records_;
  std::int64_t repeats_ = 0;
};

}  // namespace stalemate
