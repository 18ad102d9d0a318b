// The decomposition, pass or lowering at fault within Inductor.
#pragma once

#include <string_view>

#include "fuzz/triage/laboratory.hpp"
#include "reports/finding.hpp"

namespace stalemate {

// For a plain bug in Inductor. Sets `culprit` where it finds one, and `workaround` where there was none.
void blame_culprit(Laboratory& laboratory, const Specimen& specimen, Finding& finding);

// Whether a culprit is so small a part that two findings of one kind in it very probably have one cause.
bool is_single_part(std::string_view culprit);

}  // namespace stalemate
