#include "reports/page/page.hpp"

#include <fmt/format.h>

#include "corpus/storage/embedded.hpp"
#include "reports/storage/documents.hpp"
#include "reports/storage/finding_store.hpp"
#include "reports/text/finding_text.hpp"
#include "reports/text/scrubber.hpp"
#include "reports/text/step_text.hpp"

namespace stalemate {
namespace {

PageFinding page_finding(const FindingReport& report, const Scrubber& scrubber) {
  const Finding finding = scrubber.finding(report.finding);
  return {.finding = finding,
          .folder = folder_name(finding),
          .title = title_of(finding),
          .account = account_of(finding),
          .check = check_of(finding.divergence),
          .compilation = compilation_of(report.reduced.options),
          .caveats = caveats_of(finding),
          .history = history_in_words(report.reduced),
          .reproducer = scrubber.python(report.reproducer)};
}

PageData page_data(const Summary& summary, const std::vector<FindingReport>& reports) {
  const Scrubber scrubber;
  PageData data{.summary = summary};
  data.summary.target = scrubber.target(summary.target);
  for (const bool apart : {false, true}) {
    for (const FindingReport& report : reports) {
      if (is_set_apart(report, summary) != apart) continue;
      data.findings.emplace_back(page_finding(report, scrubber)).is_set_apart = apart;
    }
  }
  for (const DType dtype : kDTypes) data.dtypes.emplace_back(name_of(dtype));
  for (const auto& [reason, count] : summary.abstentions) data.meanings[reason] = meaning_of_abstention(reason);
  return data;
}

std::string_view page_file(std::string_view name) { return text_of_file(page_files(), name); }

}  // namespace

std::string fill_page(std::string_view template_name, std::string_view data) {
  std::string page;
  std::string_view rest = page_file(template_name);
  for (std::size_t open = rest.find("{{"); open != std::string_view::npos; open = rest.find("{{")) {
    const std::size_t close = rest.find("}}", open);
    const std::string_view name = rest.substr(open + 2, close - open - 2);
    page += rest.substr(0, open);
    page += name == "data" ? data : page_file(name);
    rest.remove_prefix(close + 2);
  }
  return page.append(rest);
}

std::string write_page(const Summary& summary, const std::vector<FindingReport>& reports,
                       std::vector<ModuleError> modules) {
  PageData data = page_data(summary, reports);
  data.modules = std::move(modules);
  return fill_page("report.html", page_document(data));
}

}  // namespace stalemate
