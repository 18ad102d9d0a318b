// The findings and cases that `promote` and `export` are given.
#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "corpus/storage/store.hpp"
#include "reports/finding.hpp"

namespace stalemate {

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
