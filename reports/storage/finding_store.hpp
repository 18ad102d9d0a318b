// The findings of a campaign on disk: DIR/findings/<readable-name>/.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "reports/finding.hpp"

namespace stalemate {

// The folder's name, which follows from the signature and the user's model, if any.
std::string folder_name(const Finding& finding);
std::filesystem::path finding_folder(const std::filesystem::path& campaign, const Finding& finding);

// Writes case.json, repro.py, issue.md and finding.json into a folder that appears whole or not at all, and takes the
// place of one with the same name. A file there that the user has edited stays, and gets its new version beside it: see
// reports/storage/own_files.hpp. Returns the folder.
std::filesystem::path save_finding(const std::filesystem::path& campaign, const FindingReport& report);

// Rewrites the finding.json of a saved finding, and leaves the rest of its folder as it is.
void update_finding(const std::filesystem::path& campaign, const Finding& finding);

// Rewrites the finding.json and the draft in this folder.
void amend_finding(const std::filesystem::path& folder, const FindingReport& report);

// Throws InputError if the folder cannot be read.
FindingReport load_finding(const std::filesystem::path& folder);

struct StoredFindings {
  std::vector<FindingReport> reports;  // In the order first seen.
  std::vector<std::string> problems;   // One message for each folder that could not be read.
};

StoredFindings load_findings(const std::filesystem::path& campaign);

}  // namespace stalemate
