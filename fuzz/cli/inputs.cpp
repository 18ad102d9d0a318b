#include "fuzz/cli/inputs.hpp"

#include <algorithm>
#include <cstdio>
#include <iterator>
#include <system_error>
#include <utility>

#include <fmt/format.h>

#include "corpus/codec.hpp"
#include "corpus/errors.hpp"

namespace stalemate {
namespace fs = std::filesystem;
namespace {

std::vector<StoredCase> cases_at(const fs::path& path) {
  Collection collection = collect_cases({&path, 1});
  if (collection.cases.empty() && collection.problems.size() == 1) throw InputError(collection.problems[0].message);
  for (const Unreadable& problem : collection.problems) complain(problem.message);
  if (collection.cases.empty()) throw InputError(fmt::format("there is no case in {}", path.string()));
  return std::move(collection.cases);
}

}  // namespace

void complain(std::string_view message) { fmt::println(stderr, "stalemate: {}", message); }

std::vector<Case> load_cases(std::span<const fs::path> paths) {
  std::vector<Case> cases;
  for (const fs::path& path : paths) {
    for (StoredCase& stored : cases_at(path)) cases.push_back(std::move(stored.subject));
  }
  return cases;
}

Case load_one_case(const fs::path& path) {
  std::error_code ignored;
  return load_case(fs::exists(path / "case.json", ignored) ? path / "case.json" : path);
}

std::vector<Case> load_known_issues(std::span<const fs::path> paths) {
  std::vector<Case> issues;
  for (const fs::path& path : paths) {
    for (StoredCase& stored : cases_at(path)) {
      if (stored.subject.issue) {
        issues.push_back(std::move(stored.subject));
      } else {
        complain(fmt::format("{} has no \"issue\" field, so it is no known issue", stored.file.string()));
      }
    }
  }
  std::ranges::move(shipped_known_issues(), std::back_inserter(issues));
  return issues;
}

}  // namespace stalemate
