#include "reports/storage/conformance_store.hpp"

#include <set>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "corpus/errors.hpp"
#include "reports/page/page.hpp"
#include "reports/storage/json_text.hpp"
#include "reports/storage/own_files.hpp"
#include "reports/text/finding_text.hpp"

namespace stalemate {
namespace fs = std::filesystem;
namespace {

// The document nests three deep. The parser recurses, and so does freeing what it built.
constexpr int kDeepestConformance = 16;

Json overview_of(const Conformance& conformance) {
  Json json = {{"format", kConformanceFormat}};
  json.update(to_json(count_grades(conformance.results)));
  for (const auto& [section, name] : magic_enum::enum_entries<Section>()) {
    json["sections"][std::string(name)] = to_json(count_grades(conformance.results, section));
  }
  json["run"] = to_json(conformance.run);
  return json;
}

// Without the fields that say nothing.
Json entry_of_cell(const GradedCell& cell) {
  const Json whole = to_json(cell);
  Json entry = Json::object();
  for (const auto& [key, value] : whole.items()) {
    if (!value.is_null() && value != Json("")) entry[key] = value;
  }
  return entry;
}

Conformance read_conformance(const std::string& text) {
  const auto check_depth = [](int depth, Json::parse_event_t, Json&) {
    if (depth > kDeepestConformance) throw InputError("it is nested too deeply to be the result of conform");
    return true;
  };
  const Json json = Json::parse(text, check_depth);
  if (!json.contains("format") || !json.contains("results")) {
    throw InputError(fmt::format("it is not the {} of a run of conform", kConformanceFile));
  }
  if (const int format = from_json<int>(json["format"], "format"); format != kConformanceFormat) {
    throw InputError(fmt::format("it has format {}, and this Stalemate reads format {}", format, kConformanceFormat));
  }
  Conformance conformance{.run = from_json<ConformanceRun>(json.value("run", Json::object()), "run"),
                          .results = from_json<std::vector<GradedCell>>(json["results"], "results")};
  std::set<std::string_view> names;
  for (const GradedCell& cell : conformance.results) {
    const std::size_t index = names.size();
    if (cell.name.empty() || !json["results"][index].contains("status")) {
      throw InputError(fmt::format("at results[{}]: a cell needs a name and a status", index));
    }
    if (!names.insert(cell.name).second) {
      throw InputError(fmt::format("at results[{}]: {:?} is there twice", index, cell.name));
    }
  }
  return conformance;
}

}  // namespace

std::string conformance_line(const Conformance& conformance) { return json_on_one_line(overview_of(conformance)); }

std::string conformance_document(const Conformance& conformance) {
  std::string text = "{\n";
  const Json overview = overview_of(conformance);
  for (const auto& [key, value] : overview.items())
    text += fmt::format("  \"{}\": {},\n", key, json_on_one_line(value));
  std::vector<std::string> entries;
  for (const GradedCell& cell : conformance.results)
    entries.push_back("\n    " + json_on_one_line(entry_of_cell(cell)));
  return text + fmt::format("  \"results\": [{}\n  ]\n}}\n", fmt::join(entries, ","));
}

fs::path conformance_file_at(const fs::path& path) {
  std::error_code ignored;
  return fs::is_directory(path, ignored) ? path / kConformanceFile : path;
}

Conformance load_conformance(const fs::path& path) {
  return parse_json_file(conformance_file_at(path), read_conformance);
}

std::string comparison_page(const Conformance& first, const Conformance& second, const Comparison& comparison) {
  Json data = {{"runs", {overview_of(first), overview_of(second)}},
               {"labels", comparison.labels},
               {"shared", comparison.shared}};
  data["cells"] = Json::array();
  for (const auto& [before, after] : comparison.differing) {
    data["cells"].push_back({{"name", after.name},
                             {"grades", {entry_of_cell(before), entry_of_cell(after)}},
                             {"accounts", {account_of_cell(before), account_of_cell(after)}}});
  }
  return fill_page("comparison.html", json_for_page(data));
}

fs::path save_conformance_page(const fs::path& folder, const Conformance& conformance) {
  Json data = overview_of(conformance);
  data["results"] = Json::array();
  data["meanings"] = Json::object();
  for (const GradedCell& cell : conformance.results) {
    data["results"].push_back(entry_of_cell(cell));
    if (!cell.reason.empty()) data["meanings"][cell.reason] = meaning_of_abstention(cell.reason);
  }
  for (const DType dtype : kDTypes) data["dtypes"].push_back(name_of(dtype));
  return write_own(folder / "report.html", fill_page("conformance.html", json_for_page(data)));
}

void save_conformance(const fs::path& folder, const Conformance& conformance) {
  write_own(folder / kConformanceFile, conformance_document(conformance));
  write_own(folder / "junit.xml", conformance_junit(conformance));
  save_conformance_page(folder, conformance);
}

}  // namespace stalemate
