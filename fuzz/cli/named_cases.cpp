#include "fuzz/cli/named_cases.hpp"

#include <system_error>
#include <utility>

#include <fmt/format.h>

#include "corpus/errors.hpp"
#include "fuzz/cli/inputs.hpp"
#include "reports/storage/documents.hpp"

namespace stalemate {
namespace fs = std::filesystem;
namespace {

NamedCase named_case_of(StoredCase stored) {
  const fs::path folder = fs::absolute(stored.file).lexically_normal().parent_path();
  NamedCase named{.stored = std::move(stored)};
  const bool named_by_folder = named.stored.file.filename() == "case.json";
  named.name = named_by_folder ? folder.filename() : named.stored.file.stem();
  if (named_by_folder && fs::exists(folder / "finding.json"))
    named.finding = load_finding_document(folder / "finding.json");
  return named;
}

}  // namespace

NamedCases gather_named_cases(std::span<const fs::path> paths) {
  std::vector<fs::path> places;
  for (const fs::path& path : paths) {
    std::error_code ignored;
    const auto has = [&](const char* name) { return fs::exists(path / name, ignored); };
    const bool divided = has("shards") || has("targets");
    const bool campaign = has("summary.json") || has("findings") || divided;
    if (campaign && !has("findings")) {
      throw InputError(fmt::format("there is no finding in {}{}", path.string(),
                                   divided ? ". Merge its shards first, or name one of its targets" : ""));
    }
    places.push_back(campaign ? path / "findings" : path);
  }
  Collection collection = gather_cases(places);
  NamedCases named_cases{.unreadable = collection.problems.size()};
  for (StoredCase& stored : collection.cases) {
    try {
      named_cases.readable.push_back(named_case_of(std::move(stored)));
    } catch (const InputError& error) {
      complain(error.what());
      ++named_cases.unreadable;
    }
  }
  return named_cases;
}

void refuse_to_replace(const fs::path& file, bool force) {
  if (!force && fs::exists(file)) throw InputError(fmt::format("{} exists. Give --force to replace it", file.string()));
}

}  // namespace stalemate
