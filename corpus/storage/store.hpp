// Collections of stored cases: the user's files and folders, and the known issues inside the binary.
#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "corpus/ir/case.hpp"

namespace stalemate {

struct StoredCase {
  std::filesystem::path file;
  Case subject;
};

// A file or folder that could not be read. The message names it.
struct Unreadable {
  std::filesystem::path file;
  std::string message;
};

struct Collection {
  std::vector<StoredCase> cases;
  std::vector<Unreadable> problems;
};

// Each path is a case file, a finding's folder (its case.json), a campaign's folder (findings/*/case.json and
// corpus/*.json), the folder of a conformance run (cases/*.json) or any other folder, which is searched for all of
// these, in the order of their names. A bad file does not stop the rest from loading, and a file that is reached twice
// loads once.
Collection collect_cases(std::span<const std::filesystem::path> paths);

// The cases of corpus/regressions/ that have an `issue`.
std::vector<Case> shipped_known_issues();

}  // namespace stalemate
