// The cases that a command line names.
#pragma once

#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "corpus/storage/store.hpp"
#include "fuzz/cli/target_options.hpp"
#include "reports/finding.hpp"
#include "reports/text/conformance.hpp"

namespace stalemate {

// Writes "stalemate: message" to standard error.
void complain(std::string_view message);

// Complains of each bad file. Throws InputError if the paths hold no file at all.
Collection gather_cases(std::span<const std::filesystem::path> paths);

// Complains of each bad file. Throws InputError if one of the paths gives no case at all.
std::vector<Case> load_cases(std::span<const std::filesystem::path> paths);

// From a case file or a finding's folder.
Case load_one_case(const std::filesystem::path& path);

// The user's own, from these paths, and then those that ship with Stalemate.
std::vector<Case> load_known_issues(std::span<const std::filesystem::path> paths);

// The result of `conform` that --supports names. Throws InputError if it is of another backend.
Conformance load_supported(const std::filesystem::path& path, const TargetOptions& target);

struct NamedCase {
  StoredCase stored;
  std::string name;                // Of its file, without ".json", or of the folder that holds a case.json.
  std::optional<Finding> finding;  // If that is a finding's folder.
};

struct NamedCases {
  std::vector<NamedCase> readable;
  std::size_t unreadable = 0;
};

// Like gather_cases, but a campaign's folder gives its findings and not its corpus.
NamedCases gather_named_cases(std::span<const std::filesystem::path> paths);

// Throws InputError if the file exists and `force` is not set.
void refuse_to_replace(const std::filesystem::path& file, bool force);

}  // namespace stalemate
