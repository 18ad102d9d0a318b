// issue.md: a draft for PyTorch's tracker, under the headings of its template for torch.compile bugs.
#pragma once

#include <string>

#include "reports/finding.hpp"
#include "reports/text/scrubber.hpp"

namespace stalemate {

// The first line is the title.
std::string write_issue(const FindingReport& report, const Scrubber& scrubber = Scrubber());

}  // namespace stalemate
