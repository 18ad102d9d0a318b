#include "fuzz/cli/witnesses.hpp"

#include <system_error>
#include <utility>

#include <fmt/format.h>

#include "corpus/errors.hpp"
#include "fuzz/cli/inputs.hpp"
#include "reports/storage/documents.hpp"

namespace stalemate {
namespace fs = std::filesystem;
namespace {

Witness witness_of(StoredCase stored) {
  const fs::path folder = fs::absolute(stored.file).lexically_normal().parent_path();
  Witness witness{.stored = std::move(stored)};
  const bool named_by_folder = witness.stored.file.filename() == "case.json";
  witness.name = named_by_folder ? folder.filename() : witness.stored.file.stem();
  if (named_by_folder && fs::exists(folder / "finding.json"))
    witness.finding = load_finding_document(folder / "finding.json");
  return witness;
}

}  // namespace

GatheredWitnesses gather_witnesses(std::span<const fs::path> paths) {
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
  GatheredWitnesses witnesses{.unreadable = collection.problems.size()};
  for (StoredCase& stored : collection.cases) {
    try {
      witnesses.readable.push_back(witness_of(std::move(stored)));
    } catch (const InputError& error) {
      complain(error.what());
      ++witnesses.unreadable;
    }
  }
  return witnesses;
}

void refuse_to_replace(const fs::path& file, bool force) {
  if (!force && fs::exists(file)) throw InputError(fmt::format("{} exists. Give --force to replace it", file.string()));
}

}  // namespace stalemate
