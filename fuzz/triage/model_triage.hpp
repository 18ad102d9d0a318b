// Takes a divergence of a user's model to the calls at fault, and to a way around them.
//
// Those calls become ordinary cases for the pipeline. They explain the divergence only if the whole model agrees once
// they are worked around. Whatever is left is a finding of the model itself.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "fuzz/locate/workaround.hpp"

namespace stalemate {

class ModelTriage {
 public:
  using Annotation = std::function<void(Finding&)>;
  struct Services {
    // Triages one case. A new finding is annotated before it is saved. The one returned has the case's own workaround.
    std::function<std::optional<Finding>(const FailingCase&, const Annotation&)> conclude;
    std::function<void(const std::string& signature, const Annotation&)> amend;
    std::function<double()> seconds_left;
  };

  ModelTriage(ExperimentRunner runner, Services services)
      : runner_(std::move(runner)), services_(std::move(services)) {}

  // The finding that explains it, if it shows again. For one thread at a time, and for one model.
  std::optional<Finding> explain(const FailingCase& failing);

 private:
  struct Culprit {
    Finding finding;
    std::vector<Workaround> candidates;
  };
  struct Cure {
    Finding finding;
    Workaround workaround;
  };

  [[nodiscard]] bool may_go_on() const;
  [[nodiscard]] Workaround proven() const;
  bool is_cured(const FailingCase& failing, const Workaround& workaround);
  bool try_candidates(const FailingCase& failing, const std::vector<Culprit>& culprits, std::size_t place);
  std::optional<Finding> search_parts(const FailingCase& failing, const Recording& recording,
                                      std::vector<Culprit>& culprits);
  std::optional<Finding> locate(const FailingCase& failing);
  void explain_what_was_hidden(const FailingCase& failing);
  std::optional<Finding> conclude_whole(const FailingCase& failing, const std::string& module, std::string note);

  ExperimentRunner runner_;
  Services services_;
  double began_at_cpu_s_ = 0;
  std::vector<Cure> cures_;
  std::set<std::pair<Kind, std::string>> given_up_;  // The kinds and symptoms that no search has explained.
};

}  // namespace stalemate
