#include "corpus/validation/validation.hpp"

#include <algorithm>
#include <string_view>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "corpus/storage/expectations.hpp"
#include "corpus/tables/delivery.hpp"
#include "corpus/tables/settings.hpp"
#include "corpus/validation/checks.hpp"
#include "corpus/validation/history.hpp"
#include "corpus/validation/program.hpp"
#include "corpus/validation/python.hpp"

namespace stalemate {
namespace validation {
namespace {

void check_options(const CompileOptions& options, const Trail& at) {
  require(!options.backend.empty(), at / "backend", "it is empty");
  check_prose(options.backend, at / "backend");
  const CompileOptions fitting = on_path(options, options.path);
  const std::string_view path = name_of(options.path);
  require(fitting.backend == options.backend, at / "backend", "the path {} has no backend to choose", path);
  require(fitting.strict == options.strict, at / "strict", "the path {} does not export", path);
  require(fitting.reloaded == options.reloaded, at / "reloaded", "the path {} has no such variant", path);
  require(fitting.decomposed == options.decomposed, at / "decomposed", "the path {} has no such variant", path);
  check_word(options.mode, "-_", at / "mode");
  for (const auto& [name, value] : options.inductor) check_word(name, "_.", at / "inductor");
  require(fitting.mode == options.mode && fitting.inductor.size() == options.inductor.size(), at,
          "only torch.compile takes a mode and Inductor's options");
  for (const auto& [name, value] : options.settings) {
    const std::optional<Setting> setting = find_setting(name);
    require(setting.has_value(), at / "settings", "there is no setting {:.60?}", name);
    require(std::ranges::contains(setting.value().values, value, &KnobValue::name), at / "settings",
            "{} has no value {:.60?}", name, value);
  }
}

void check_expectation(const Expectation& expectation, const Trail& at) {
  const auto check_bound = [](const std::string& bound, const Trail& bound_at) {
    check_count(bound.size(), kMaxWordLength, bound_at);
    require(bound.empty() || is_release(bound), bound_at, "{:.60?} is not a version such as \"2.10.0\"", bound);
  };
  check_bound(expectation.since, at / "since");
  check_bound(expectation.until, at / "until");
  static const std::string kinds = fmt::to_string(fmt::join(kKindNames, ", "));
  const auto& [since, until, diverges, seen, device] = expectation;
  check_word(device, "_", at / "device");
  require(since.empty() || until.empty() || std::is_lteq(compare_versions(since, until)), at,
          "it covers no version, because {} is after {}", since, until);
  require(diverges.empty() || std::ranges::contains(kKindNames, diverges), at / "diverges", "{:.60?} is not one of {}",
          diverges, kinds);
}

void check_need(const Need& need, const Trail& at) {
  check_prose(need.name, at / "name");
  check_each(need.also, at / "also", check_prose);
}

void check_cause(const Cause& cause, const Trail& at) {
  require(std::ranges::contains(kKindNames, cause.kind), at / "kind", "{:.60?} is not a kind of divergence",
          cause.kind);
  check_prose(cause.route, at / "route");
  check_prose(cause.layer, at / "layer");
  check_prose(cause.symptom, at / "symptom");
  check_each(cause.needs, at / "needs", check_need);
}

void check_issue(const KnownIssue& issue, const Trail& at) {
  check_prose(issue.title, at / "title");
  check_count(issue.upstream.size(), kMaxTextLength, at / "upstream");
  const bool on_the_web = issue.upstream.starts_with("https://") || issue.upstream.starts_with("http://");
  require(issue.upstream.empty() || (on_the_web && is_made_of(issue.upstream, ":/.-_~#?&=%+")), at / "upstream",
          "{:.60?} is not a web link", issue.upstream);
  check_each(issue.signatures, at / "signatures", check_prose);
  check_each(issue.causes, at / "causes", check_cause);
}

void check_case(const Case& subject) {
  const Trail root;
  check_program(subject.program, root / "program");
  check_options(subject.options, root / "options");
  check_history(subject.program, subject.history, root / "history");
  check_python(subject, root);
  check_each(subject.expectations, root / "expectations", check_expectation);
  if (subject.issue) check_issue(*subject.issue, root / "issue");
}

}  // namespace
}  // namespace validation

std::optional<std::string> find_flaw(const Case& subject) {
  try {
    validation::check_case(subject);
  } catch (const validation::Flaw& flaw) {
    return flaw.what();
  }
  return std::nullopt;
}

}  // namespace stalemate
