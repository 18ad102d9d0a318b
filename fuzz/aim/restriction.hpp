// What --ops, --dtypes and --supports let a campaign generate.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "corpus/calls/catalogue.hpp"
#include "fuzz/conformance/selection.hpp"
#include "fuzz/generation/aim.hpp"
#include "oracles/reference/model.hpp"
#include "reports/text/conformance.hpp"

namespace stalemate {

class Restriction {
 public:
  // With `supported`, only what the backend accepted there is allowed. Throws InputError for a name that matches
  // nothing, and if nothing is left.
  Restriction(const conformance::Selection& selection, const std::optional<Conformance>& supported,
              const Catalogue& catalogue);

  [[nodiscard]] const Aim& aim() const { return aim_; }
  [[nodiscard]] bool chooses() const { return !selector_.ops().included.empty(); }

  // Whether the case holds only what is allowed, and holds something that is chosen.
  [[nodiscard]] bool admits(const Case& subject, const Prediction& prediction) const;

  // The two halves of that. Without chosen operators, every case holds one.
  [[nodiscard]] bool allows(const Case& subject, const Prediction& prediction) const;
  [[nodiscard]] bool holds_chosen(const Case& subject, const Prediction& prediction) const;

  // Whether calls of this function of the catalogue are worth screening.
  [[nodiscard]] bool wants(const std::string& function) const;

 private:
  void limit_rows();
  void limit_themes();
  void take_accepted(const Conformance& supported);
  [[nodiscard]] bool is_excluded(const Operator& row) const;
  [[nodiscard]] DTypeLimits limits_of(const std::string& name) const;
  [[nodiscard]] bool allows_call(const Case& subject, const Statement& call) const;

  struct Standing {
    bool is_chosen = false;
    bool is_excluded = false;
  };
  [[nodiscard]] Standing standing_of(const std::string& function) const;

  conformance::Selector selector_;
  DTypeSet dtypes_;
  bool limits_dtypes_;
  // By row of the table, or by what `operator_of_function` calls a function. Empty without --supports.
  std::optional<std::map<std::string, DTypeLimits>> accepted_;
  Aim aim_;
  mutable std::map<std::string, Standing> standings_;  // Of functions, since matching their names is slow.
};

}  // namespace stalemate
