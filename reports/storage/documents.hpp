// The JSON of a campaign's reports. It is all derived in one source file, because that is slow to compile.
//
// Bytes that are not UTF-8 are written as U+FFFD. Loading throws InputError, with the file, the place and the cause.
#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "reports/finding.hpp"
#include "reports/summary.hpp"
#include "reports/text/step_text.hpp"

namespace stalemate {

struct PageFinding {
  Finding finding;
  std::string folder;
  std::string title;
  std::string account;
  std::string check;
  std::string compilation;
  std::vector<std::string> caveats;
  std::vector<StepText> history;
  std::string reproducer;
  bool is_set_apart = false;
};

// All that the page's script draws.
struct PageData {
  Summary summary;
  std::vector<PageFinding> findings;
  std::vector<std::string> dtypes;              // The columns of the map of operators, in order.
  std::map<std::string, std::string> meanings;  // Of each reason for abstaining.
  std::vector<ModuleError> modules;
};

std::string finding_document(const Finding& finding);
Finding load_finding_document(const std::filesystem::path& file);

std::string summary_document(const Summary& summary);
Summary load_summary_document(const std::filesystem::path& file);

// On one line, with these of its fields left out.
std::string summary_document_without(const Summary& summary, const std::vector<std::string>& fields);

// On one line, and with no "<", so that it cannot end the script element that holds it.
std::string page_document(const PageData& data);

}  // namespace stalemate
