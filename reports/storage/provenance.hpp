// What a finding says of where it was made.
#pragma once

#include "harness/target.hpp"
#include "reports/finding.hpp"

namespace stalemate {

// Sets the finding's `model_id` and `environment`. The first call for an interpreter takes seconds, because it runs
// torch.utils.collect_env there. Any thread may call it.
void add_provenance(FindingReport& report, const Target& target);

}  // namespace stalemate
