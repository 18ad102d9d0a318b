#include "reports/storage/documents.hpp"

#include <fmt/format.h>

#include "corpus/errors.hpp"
#include "reports/storage/json_text.hpp"

namespace stalemate {
namespace {

template <class Document>
Document load(const std::filesystem::path& file) {
  return parse_json_file(file, [](const std::string& text) { return from_json<Document>(Json::parse(text)); });
}

}  // namespace

std::string finding_document(const Finding& finding) { return json_for_file(to_json(finding)); }

Finding load_finding_document(const std::filesystem::path& file) {
  auto finding = load<Finding>(file);
  if (finding.signature.empty()) throw InputError(fmt::format("{}: it has no signature", file.string()));
  return finding;
}

std::string summary_document(const Summary& summary) { return json_for_file(to_json(summary)); }

Summary load_summary_document(const std::filesystem::path& file) { return load<Summary>(file); }

std::string summary_document_without(const Summary& summary, const std::vector<std::string>& fields) {
  Json json = to_json(summary);
  for (const std::string& field : fields) json.erase(field);
  return json_on_one_line(json);
}

std::string page_document(const PageData& data) { return json_for_page(to_json(data)); }

}  // namespace stalemate
