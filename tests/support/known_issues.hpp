// Checks of how the shipped known issues are recognised. CI makes them on a share, and the long suite on all.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "corpus/ir/case.hpp"
#include "harness/pool/pool.hpp"

namespace stalemate {

// On the newest PyTorch, with this file imported.
PoolOptions options_with_import(const std::filesystem::path& file);

// The name of each file in corpus/regressions/, without ".json".
std::vector<std::string> regression_names();
Case regression(const std::string& name);

// The case is recognised as its own issue, and as none once that is withheld. It runs on a version that has its bug.
void expect_own_cause_alone(const std::string& name);

// With each operator that the issue needs made grossly wrong, no wrong element is taken for a known issue.
// Returns how many divergences were tried.
int expect_gross_fault_to_be_new(const std::string& name);

}  // namespace stalemate
