// report.html: the files of reports/page/assets/ and a campaign's data, as one page that loads nothing else.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "reports/finding.hpp"
#include "reports/summary.hpp"

namespace stalemate {

// In the template, {{data}} stands for `data` and {{NAME}} for that file. What is put in is never expanded again.
std::string fill_page(std::string_view template_name, std::string_view data);

std::string write_page(const Summary& summary, const std::vector<FindingReport>& reports,
                       std::vector<ModuleError> modules = {});

}  // namespace stalemate
