// For tests that run campaigns, or read what they leave.
#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "reports/finding.hpp"

namespace stalemate {

// The words of a one-core campaign on the `eager` backend, in `out`, with a planted fault and one seed that shows it.
// The seed's file is written to `scratch`.
std::vector<std::string> faulty_campaign(const std::filesystem::path& scratch, const std::filesystem::path& out,
                                         const std::vector<std::string>& more);

// A finding that no run has made.
FindingReport made_up_finding(const std::string& op, const std::string& torch_version = "2.14.1");

// Every file below the folder, by its relative path.
std::map<std::string, std::string> contents_of(const std::filesystem::path& folder);

// The processes that have this entry, "NAME=value", in their environment.
std::vector<int> processes_with(const std::string& variable);

// False if it does not come true within that time.
bool eventually(const std::function<bool()>& holds, int seconds = 300);

}  // namespace stalemate
