#include "reports/documents.hpp"

#include <boost/algorithm/string/replace.hpp>
#include <fmt/format.h>

#include "corpus/errors.hpp"
#include "corpus/files.hpp"
#include "corpus/json.hpp"

namespace stalemate {
namespace {

constexpr int kIndented = 2;
constexpr int kOneLine = -1;

std::string dump(const Json& json, int indent) { return json.dump(indent, ' ', false, Json::error_handler_t::replace); }

template <class Document>
Document load(const std::filesystem::path& file) {
  const std::string text = read_file(file);
  try {
    return from_json<Document>(Json::parse(text));
  } catch (const Json::exception& error) {
    throw InputError(fmt::format("{}: not valid JSON: {}", file.string(), error.what()));
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}: {}", file.string(), error.what()));
  }
}

}  // namespace

std::string finding_document(const Finding& finding) { return dump(to_json(finding), kIndented) + '\n'; }

Finding load_finding_document(const std::filesystem::path& file) {
  auto finding = load<Finding>(file);
  if (finding.signature.empty()) throw InputError(fmt::format("{}: it has no signature", file.string()));
  return finding;
}

std::string summary_document(const Summary& summary) { return dump(to_json(summary), kIndented) + '\n'; }

Summary load_summary_document(const std::filesystem::path& file) { return load<Summary>(file); }

std::string summary_document_without(const Summary& summary, const std::vector<std::string>& fields) {
  Json json = to_json(summary);
  for (const std::string& field : fields) json.erase(field);
  return dump(json, kOneLine);
}

std::string page_document(const PageData& data) {
  return boost::replace_all_copy(dump(to_json(data), kOneLine), "<", "\\u003c");
}

}  // namespace stalemate
