// report.html: the files of reports/page/ and a campaign's data, as one page that loads nothing else.
#pragma once

#include <string>
#include <vector>

#include "reports/finding.hpp"
#include "reports/summary.hpp"

namespace stalemate {

std::string write_page(const Summary& summary, const std::vector<FindingReport>& reports);

}  // namespace stalemate
