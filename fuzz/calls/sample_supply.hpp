// Makes samples, screens them on the target, and sorts them into valid ones and suspects.
//
// A screening costs about a tenth of what compiling the call would. Valid samples can then share a graph, since none
// spoils it by raising. A suspect, which the compiler will probably get wrong, is compiled alone, and only once.
#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "corpus/calls/catalogue.hpp"
#include "corpus/ir/cause.hpp"
#include "fuzz/calls/aliasing_programs.hpp"
#include "fuzz/generation/rng.hpp"
#include "harness/pool/pool.hpp"

namespace stalemate {

// Whether to stop waiting for a screening, which gets no core while cases that hang hold them all. It may be null.
using GivesUp = std::function<bool()>;

// A sample that crashes the process keeps no screening, and nor do those after it. Adds its CPU time to `cpu_s`.
void screen_samples(Pool& pool, std::vector<CallSample>& samples, double& cpu_s, const GivesUp& gives_up = {});

enum class SampleGroup : std::uint8_t { operators, patterns, aliasing, seeds, favoured };

// What an aimed campaign has a use for.
struct SampleFilter {
  std::function<bool(const std::string& function)> wants = [](const std::string&) { return true; };
  std::function<bool(const Case&)> allows = [](const Case&) { return true; };
  std::optional<DTypeSet> dtypes;  // A sample's data is cast to one of these.
  bool seeks_suspects = true;      // Otherwise it has a use only for those of the functions that it favours.
};

class SampleSupply {
 public:
  SampleSupply(Pool& pool, const Catalogue& catalogue, GivesUp gives_up);

  // The group `seeds` gives edited copies of these.
  void add_seed(CallSample sample);
  [[nodiscard]] bool has_seeds() const { return !seeds_.empty(); }

  void set_filter(SampleFilter filter) { filter_ = std::move(filter); }
  [[nodiscard]] const SampleFilter& filter() const { return filter_; }

  // The group `favoured` gives calls of these from now on. Returns whether any of them can be called alone.
  bool favour(std::vector<const Callable*> functions);

  // So many valid samples, or fewer if a round of screening gives no more.
  std::vector<CallSample> take_valid(SampleGroup group, std::size_t count, Rng& rng);

  // The gravest and most ordinary one whose forecast is wanted. It may be minor or unlike any model only with `remote`.
  std::optional<CallSample> take_suspect(const std::function<bool(Forecast)>& is_wanted, bool remote);

  // Returns whether the screened sample is valid. If it is a suspect unlike all before it, it is kept.
  bool sort_out(const CallSample& sample, int edits, Rng& rng);

  // Returns its CPU time.
  double screen_more(SampleGroup group, Rng& rng);

  // The CPU time of the screenings for valid samples since the last call.
  double take_cpu_s();

 private:
  struct Candidate {
    const Callable* function = nullptr;
    int edits = 0;
    bool is_guess = false;
  };

  const Callable* next_function(SampleGroup group, Rng& rng);
  CallSample draw_sample(Candidate& candidate, Rng& rng);
  void take_in(CallSample sample, const Candidate& candidate, SampleGroup group, Rng& rng);

  Pool* pool_;
  const Catalogue* catalogue_;
  GivesUp gives_up_;
  SampleFilter filter_;
  std::vector<const Callable*> favoured_;
  AliasingPrograms aliasing_;
  std::deque<Callable> seeds_;                                 // Each has its one sample among the guessed.
  std::map<SampleGroup, std::vector<const Callable*>> turns_;  // The functions that this round has yet to take.
  std::map<SampleGroup, std::deque<CallSample>> valid_;
  std::map<const Callable*, CallSample> guessed_;  // A valid call of each operator that has no sample.
  std::map<const Callable*, int> failed_guesses_;
  std::map<const Callable*, std::map<Need, int>> tried_;  // How many of a function's screened calls had each thing.
  std::multimap<double, CallSample> suspects_;            // The gravest and the most ordinary first.
  std::set<std::string> suspected_;
  double cpu_s_ = 0;
};

}  // namespace stalemate
