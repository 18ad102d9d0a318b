// Draws the cases of the themes that rest on a target's catalogue.
#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "corpus/calls/transforms.hpp"
#include "fuzz/calls/sample_supply.hpp"
#include "fuzz/generation/generator.hpp"
#include "oracles/verdict.hpp"

namespace stalemate {

// For each Severity, how many divergences of direct calls wait for triage.
using CallBacklog = std::array<int, 3>;

class CallCases {
 public:
  // With `may_export`, a case may take the path export in place of the backend that is asked for.
  CallCases(Pool& pool, const Catalogue& catalogue, bool is_only_backend, bool may_export, GivesUp gives_up = {});

  // If the case is a plain list of direct calls, as a graph recorded from a model is, edited copies of it are drawn
  // too.
  void add_seed(const Case& seed);

  void aim(SampleFilter filter);

  // The next graph of operators is of these functions. With none, it is of any.
  void favour(std::vector<const Callable*> functions) { favours_ = supply_.favour(std::move(functions)); }

  // Empty if the theme has nothing to offer now. No suspect is drawn that would wait behind many others.
  std::optional<Case> draw(const GeneratorOptions& plan, const CallBacklog& backlog, Rng& rng);

  // One graph with the cells of these functions: their gradients, or else their plain calls and optional arguments.
  // The theme of operators then passes over those on this backend. Empty if none can share a graph.
  std::optional<Case> draw_cells(std::span<const Callable* const> functions, bool gradients, const std::string& backend,
                                 Rng& rng);

  // For every case of the campaign, since screening gets a share of their CPU time.
  // A graph of several samples that was declined or has raised is run again in halves, which `next_retry` gives.
  void learn(const Case& subject, const Judgement& judgement, double cpu_s, bool is_sweeping);
  std::optional<Case> next_retry(const std::string& backend, Rng& rng);

  // At times, changes one of the target's own switches.
  void add_setting(CompileOptions& options, Rng& rng) const;

  double take_cpu_s() { return supply_.take_cpu_s(); }

 private:
  using Samples = std::vector<CallSample>;

  // Every operator's own cells, which need no screening, in the order of their roles.
  struct CallSweep {
    std::vector<std::pair<const Callable*, SampleRole>> left;
    bool has_begun = false;

    [[nodiscard]] bool is_over() const { return has_begun && left.empty(); }
    [[nodiscard]] bool has_called_all() const {
      return has_begun && (left.empty() || left.back().second != SampleRole::forward);
    }
  };

  struct Batch {
    std::string route;
    Samples samples;
    bool may_break = false;  // Dynamo breaks the graph at many a write to metadata, and what follows is worth testing.
  };

  CallSweep& sweep_of(const std::string& route, Rng& rng);
  Samples next_in_sweep(const std::string& route, std::size_t count, Rng& rng);
  std::optional<Case> draw_operators(const GeneratorOptions& plan, Rng& rng);
  void set_draws_apart(Batch& batch);
  std::optional<Case> draw_batch(Batch batch, Rng& rng);
  std::optional<Case> draw_suspect(const std::string& backend, const CallBacklog& backlog, Rng& rng);
  const Transform& draw_inner_transform(const Transform& outer, Rng& rng);
  std::optional<Case> draw_transform(const std::string& backend, Rng& rng);
  std::optional<Case> draw_stateful(const std::string& backend, bool is_optimizer, Rng& rng);

  const Catalogue* catalogue_;
  SampleSupply supply_;
  bool is_only_backend_;
  bool may_export_;
  bool is_aimed_ = false;
  bool favours_ = false;
  std::map<std::string, CallSweep> sweeps_;  // By route.
  std::deque<Batch> retries_;
  std::map<std::uint64_t, Batch> in_flight_;
  std::set<std::pair<std::string, std::string>> declined_;  // A route and a function.
  std::size_t transforms_drawn_ = 0;
  double screening_credit_s_ = 0;
  std::map<std::pair<const Transform*, const Transform*>, int> nested_;  // How often each was around the other.
};

}  // namespace stalemate
