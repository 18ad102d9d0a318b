#include "reports/text/issue.hpp"

#include <optional>
#include <string_view>
#include <vector>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "corpus/tables/delivery.hpp"
#include "reports/text/escaping.hpp"
#include "reports/text/finding_text.hpp"
#include "reports/text/step_text.hpp"

namespace stalemate {
namespace {

// Longer text makes a table unreadable. It is given whole under "Error logs".
constexpr std::size_t kCellLength = 120;

// A comment, which the tracker does not display.
constexpr std::string_view kNoteToFiler = R"(<!--
This is a draft for a person to check and file. First run the reproducer, search the tracker for the same bug, and add
the output of `python -m torch.utils.collect_env` under Versions. The `topic: fuzzer` label is for differences that
exceed the default tolerances, hold against float64, and rest on neither the index of an extreme nor a random draw.
-->
)";

using Row = std::vector<std::string>;

std::string table_row(Row cells) {
  for (std::string& cell : cells) cell = markdown_cell(cell);
  return fmt::format("| {} |\n", fmt::join(cells, " | "));
}

std::string table(const Row& heading, const std::vector<Row>& rows) {
  std::string text = table_row(heading) + table_row(Row(heading.size(), "---"));
  for (const Row& row : rows) text += table_row(row);
  return text + '\n';
}

bool fits_cell(std::string_view text) { return text.size() <= kCellLength && !text.contains('\n'); }

std::string abridged(std::string_view text) {
  if (fits_cell(text)) return markdown_code(text);
  std::string line = printable(text.substr(0, text.find('\n')));
  if (line.size() > kCellLength) {
    const std::size_t last_space = line.rfind(' ', kCellLength);
    line.resize(last_space == std::string::npos ? kCellLength : last_space);
  }
  return markdown_code(line) + " …";
}

std::string error_cell(std::optional<double> error) { return error ? fmt::format("{:.3g}", *error) : "not measured"; }

std::string known_issue(const Finding& finding) {
  if (!finding.known) return "";
  const KnownIssue& known = *finding.known;
  std::string source = "no upstream report found";
  if (!known.upstream.empty()) source = is_web_link(known.upstream) ? known.upstream : markdown_code(known.upstream);
  return fmt::format("> **{}:** {} ({})\n\n", known.intended ? "PyTorch intends this difference" : "Known issue",
                     markdown_words(known.title), source);
}

std::string history(const Case& subject, const Divergence& divergence) {
  std::string text = fmt::format("With {}:\n\n", markdown_code(compilation_of(subject.options)));
  std::size_t step = 0;
  for (const Moment& moment : moments_of(subject)) {
    text += fmt::format("{}. {}{}{}.{}\n", step + 1, moment.action, moment.code.empty() ? "" : " ",
                        markdown_code(moment.code), step == divergence.step ? " **This step diverges.**" : "");
    ++step;
  }
  return text + '\n';
}

std::string reproducer(const Finding& finding, std::string_view code) {
  std::string text = "#### Reproducer\n\n";
  text += finding.reproduces ? "It needs only `torch`. It exits 1 while the bug is there, and 0 once it is fixed."
                             : "**This script has not been seen to show the divergence in a bare interpreter.**";
  if (!finding.minimal) text += " Reduction stopped early, so a shorter one may exist.";
  for (const std::string& file : finding.imports) {
    text += fmt::format(" It includes {}, which was loaded into PyTorch and may be the cause.", markdown_code(file));
  }
  return fmt::format("{}\n\n{}\n", text, markdown_block("python", code));
}

std::string differing_elements(const ElementReport& elements) {
  std::string text = fmt::format("{} of {} elements differ by more than `rtol={:.3g}, atol={:.3g}`.\n\n",
                                 elements.differing, elements.total, elements.tolerance.rtol, elements.tolerance.atol);
  if (elements.sampled) text += "They are a sample of a larger tensor, and the indices are into that sample.\n\n";
  std::vector<Row> rows;
  rows.reserve(elements.worst.size());
  for (const DifferingElement& element : elements.worst) {
    rows.push_back({fmt::format("`[{}]`", fmt::join(element.index, ", ")), markdown_code(element.eager),
                    markdown_code(element.compiled), markdown_code(element.referee)});
  }
  return rows.empty() ? text : text + table({"Index", "Eager", "Compiled", "float64"}, rows);
}

std::string comparison(const Divergence& divergence) {
  std::vector<Row> rows = {
      {markdown_code(check_of(divergence)), abridged(divergence.eager), abridged(divergence.compiled)}};
  const std::optional<ElementReport>& elements = divergence.elements;
  if (elements) {
    rows.push_back(
        {"Greatest error against float64", error_cell(elements->eager_error), error_cell(elements->compiled_error)});
  }
  return "#### Eager against compiled\n\n" + table({"", "Eager", "Compiled"}, rows) +
         (elements ? differing_elements(*elements) : "");
}

std::string ablation(const std::vector<Trial>& trials) {
  if (trials.empty()) return "";
  std::vector<Row> rows;
  rows.reserve(trials.size());
  for (const Trial& trial : trials) {
    const bool is_verdict = trial.result == "agrees" || trial.result == "diverges";
    rows.push_back({markdown_words(trial.what), is_verdict ? trial.result : markdown_code(trial.result)});
  }
  return "#### Ablation\n\n" + table({"Run", "Against eager"}, rows);
}

std::string block_under(std::string_view heading, std::string_view language, std::string_view text) {
  return text.empty() ? "" : fmt::format("{}\n\n{}\n", heading, markdown_block(language, text));
}

std::string error_logs(const Finding& finding) {
  const Divergence& divergence = finding.divergence;
  if (finding.severity == Severity::loud) {
    const std::string place = divergence.symptom.empty() ? "" : fmt::format("\n({})", divergence.symptom);
    return markdown_block("text", divergence.compiled + place) + '\n';
  }
  if (finding.kind == Kind::missed_error) return block_under("From eager alone:", "text", divergence.eager);
  if (fits_cell(divergence.eager) && fits_cell(divergence.compiled)) return "None: no error is raised.\n\n";
  return block_under("No error is raised. The two results in full:", "text",
                     fmt::format("eager:    {}\ncompiled: {}", divergence.eager, divergence.compiled));
}

std::string versions(const TargetInfo& target) {
  return markdown_block(
      "text", fmt::format("PyTorch version: {}\nPython version: {}\nOS: {}\nCPU: {}\nC++ compiler: {}\n"
                          "Inductor's vector ISA: {}{}{}",
                          target.torch_version, target.python_version, target.system, target.cpu, target.compiler,
                          target.vector_isa.empty() ? "none (scalar code)" : target.vector_isa,
                          target.preloads_sleef ? " (with the environment's libsleef preloaded)" : "",
                          target.device == "cpu" ? "" : "\nDevice: " + target.device));
}

}  // namespace

std::string write_issue(const FindingReport& report, const Scrubber& scrubber) {
  const Finding finding = scrubber.finding(report.finding);
  std::string text = fmt::format("# {}\n\n", markdown_words(title_of(finding)));
  text += known_issue(finding);
  text += fmt::format("### 🐛 Describe the bug\n\n{}\n\n", markdown_words(account_of(finding)));
  text += history(report.reduced, finding.divergence);
  text += reproducer(finding, scrubber.python(report.reproducer));
  text += comparison(finding.divergence);
  text += ablation(finding.trials);
  text += block_under("#### Evidence", "text", fmt::to_string(fmt::join(finding.evidence, "\n")));
  text += block_under("#### Workaround", "python", finding.workaround);
  text += "### Error logs\n\n" + error_logs(finding);
  text += "### Versions\n\n" + versions(finding.target);
  text += fmt::format("\nFound by Stalemate, a differential fuzzer. Labels: `{}`, `topic: fuzzer`.\n\n",
                      delivery_of(finding.path).label);
  return text.append(kNoteToFiler);
}

}  // namespace stalemate
