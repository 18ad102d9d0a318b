// Rewrites the lists in docs/ that come from the tables. With --check it writes nothing, and fails if one is out of
// date. It runs in the root of the checkout.
#include <cstdio>
#include <map>
#include <ranges>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <magic_enum/magic_enum.hpp>

#include "corpus/calls/transforms.hpp"
#include "corpus/errors.hpp"
#include "corpus/operators/operator.hpp"
#include "corpus/python/row.hpp"
#include "corpus/storage/files.hpp"
#include "corpus/tables/knobs.hpp"
#include "corpus/tables/settings.hpp"

namespace stalemate {
namespace {

constexpr std::string_view kOpening = "<!-- `./stalemate docs` writes this list of {}. -->\n";
constexpr std::string_view kClosing = "<!-- End of the list. -->\n";

template <class Names>
std::string as_code(const Names& names) {
  return fmt::format("`{}`", fmt::join(names, "`, `"));
}

std::string values_of(const std::vector<KnobValue>& values) {
  return as_code(values | std::views::transform(&KnobValue::name));
}

std::string operator_list() {
  std::map<Family, std::set<std::string_view>> families;
  std::set<std::string_view> tensor_operators;
  for (const Operator& row : all_operators()) {
    families[row.family].insert(operator_of_row(row.name));
    if (is_tensor_operator(row)) tensor_operators.insert(operator_of_row(row.name));
  }
  std::string list = fmt::format("The {} rows cover {} tensor operators.\n\n| Family | Operators |\n|---|---|\n",
                                 all_operators().size(), tensor_operators.size());
  for (const auto& [family, names] : families) {
    list += fmt::format("| `{}` | {} |\n", magic_enum::enum_name(family), as_code(names));
  }
  return list;
}

std::string python_list() {
  std::map<std::string_view, std::vector<std::string_view>> families;
  for (const PythonRow& row : all_python_rows()) families[row.family].push_back(row.short_name());
  constexpr std::size_t kExamples = 6;
  std::string list =
      fmt::format("There are {} rows.\n\n| Family | Rows | For example |\n|---|---|---|\n", all_python_rows().size());
  for (const auto& [family, names] : families) {
    const std::size_t step = (names.size() + kExamples - 1) / kExamples;
    list += fmt::format("| `{}` | {} | {} |\n", family, names.size(), as_code(names | std::views::stride(step)));
  }
  return list;
}

std::string knob_list() {
  std::string list = "| Knob | Values | Setter | Context |\n|---|---|---|---|\n";
  for (const Knob& knob : knobs_of_every_device()) {
    list += fmt::format("| `{}` | {} |{} |{} |\n", knob.name, values_of(knob.values), knob.setter.empty() ? "" : " yes",
                        knob.context.empty() ? "" : " yes");
  }
  return list;
}

std::string setting_list() {
  std::string list = "| Setting | Values | Assigns |\n|---|---|---|\n";
  for (const Setting& setting : all_settings()) {
    list += fmt::format("| `{}` | {} | `{}` |\n", setting.name, values_of(setting.values), setting.config);
  }
  return list;
}

std::string transform_list() {
  std::map<std::string_view, std::vector<std::string>> families;
  for (const Transform& row : all_transforms())
    families[row.family].push_back(row.name.substr(kTransformPrefix.size()));
  std::string list = "| Family | Transforms |\n|---|---|\n";
  for (const auto& [family, names] : families) list += fmt::format("| `{}` | {} |\n", family, as_code(names));
  return list;
}

// Returns whether the page was up to date, or is now.
bool keep_list(const std::string& file, std::string_view subject, const std::string& list, bool rewrite) {
  std::string page = read_file(file);
  const std::string opening = fmt::format(kOpening, subject);
  const std::size_t end = page.find(kClosing, page.find(opening));
  if (end == std::string::npos) throw InputError(fmt::format("{} lacks these lines:\n{}{}", file, opening, kClosing));

  const std::size_t start = page.find(opening) + opening.size();
  const std::string wanted = fmt::format("\n{}\n", list);
  if (page.compare(start, end - start, wanted) == 0) return true;
  if (rewrite) write_file(file, page.replace(start, end - start, wanted));
  fmt::println("{}: the list of {} {}", file, subject,
               rewrite ? "is rewritten" : "is out of date. Run ./stalemate docs");
  return rewrite;
}

bool keep_lists(bool rewrite) {
  const bool operators = keep_list("docs/operators.md", "operators", operator_list(), rewrite);
  const bool knobs = keep_list("docs/case-format.md", "knobs", knob_list(), rewrite);
  const bool settings = keep_list("docs/case-format.md", "settings", setting_list(), rewrite);
  const bool python = keep_list("docs/python.md", "families", python_list(), rewrite);
  const bool transforms = keep_list("docs/direct-calls.md", "transforms", transform_list(), rewrite);
  return operators && knobs && settings && python && transforms;
}

}  // namespace
}  // namespace stalemate

int main(int count, char** words) {
  const bool check = count == 2 && std::string_view(words[1]) == "--check";
  try {
    if (count > 1 && !check) throw stalemate::InputError("usage: stalemate docs [--check]");
    return stalemate::keep_lists(!check) ? 0 : 1;
  } catch (const stalemate::InputError& error) {
    fmt::println(stderr, "{}", error.what());
    return 2;
  }
}
