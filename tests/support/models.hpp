// For tests of `check`, on the files in tests/models/.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <nlohmann/json.hpp>

#include "fuzz/check/histories.hpp"
#include "tests/support/binary.hpp"
#include "tests/support/targets.hpp"

namespace stalemate {

// It may run every file in that folder, and has the backends of tests/oracles. The old PyTorch has every path.
Target models_target(std::string_view version);
Pool& models_pool(std::string_view version = kOldTorch);

// Throws unless the model runs and has a history of this title.
History history_of(const UserModel& model, std::string_view title, const CompileOptions& options);

struct Checked {
  Completed run;
  nlohmann::json line;  // Null unless it ran to the end.

  // "history: verdict" for each row that has a finding.
  [[nodiscard]] std::vector<std::string> divergences() const;
};

// Runs the binary, with its findings in `out`.
Checked run_check(const std::string& out, std::vector<std::string> arguments);

}  // namespace stalemate
