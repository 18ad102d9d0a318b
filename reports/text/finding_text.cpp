#include "reports/text/finding_text.hpp"

#include <algorithm>
#include <span>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <magic_enum/magic_enum.hpp>

#include "corpus/storage/expectations.hpp"
#include "corpus/tables/delivery.hpp"
#include "oracles/paths.hpp"

namespace stalemate {
namespace {

// More names than this make a title a list.
constexpr std::size_t kNamesInTitle = 3;

std::string listed(std::span<const std::string> names) {
  if (names.size() == 1) return names.front();
  if (names.size() > kNamesInTitle) {
    return fmt::format("{} and {} more", fmt::join(names.first(kNamesInTitle), ", "), names.size() - kNamesInTitle);
  }
  return fmt::format("{} and {}", fmt::join(names.first(names.size() - 1), ", "), names.back());
}

std::string_view without_module(std::string_view dtype) {
  constexpr std::string_view prefix = "torch.";
  return dtype.starts_with(prefix) ? dtype.substr(prefix.size()) : dtype;
}

// Completes "torch.compile ...", or the same for another path.
std::string misdeed_of(const Finding& finding) {
  const Divergence& divergence = finding.divergence;
  switch (finding.kind) {
    case Kind::structure:
      return "returns a result with the wrong structure";
    case Kind::dtype:
      return fmt::format("returns {} instead of {}", without_module(divergence.compiled),
                         without_module(divergence.eager));
    case Kind::shape:
      return "returns the wrong shape";
    case Kind::device:
      return "returns a tensor on the wrong device";
    case Kind::requires_grad:
      return "gets requires_grad wrong";
    case Kind::value:
      return "returns wrong values";
    case Kind::gradient:
      return "computes a wrong gradient";
    case Kind::mutation:
      return role_of(divergence.path) == Role::argument ? "leaves an argument in the wrong state"
                                                        : "leaves an outside object in the wrong state";
    case Kind::aliasing:
      return "changes which tensors share memory";
    case Kind::state_leak:
      return "leaves global state different from eager";
    case Kind::exception:
      return "raises " + (divergence.symptom.empty() ? "an error" : divergence.symptom);
    case Kind::crash:
      return "crashes the process";
    case Kind::hang:
      return "hangs";
    case Kind::strides:
      return "returns different strides from eager";
    case Kind::missed_error:
      return "misses an error that eager raises";
  }
  std::unreachable();
}

std::string circumstance_of(const Finding& finding) {
  if (finding.knobs.empty()) return finding.stale ? " after an earlier call" : "";
  if (!finding.stale) return " under " + listed(finding.knobs);
  return fmt::format(" after {} change{}", listed(finding.knobs), finding.knobs.size() == 1 ? "s" : "");
}

std::string_view consequence_of(Severity severity) {
  switch (severity) {
    case Severity::silent:
      return "The compiled function disagrees with eager PyTorch, and raises no error.";
    case Severity::loud:
      return "Eager PyTorch runs this program, and the compiled function does not.";
    case Severity::minor:
      return "The compiled function departs from eager PyTorch in a way that few programs depend on.";
  }
  std::unreachable();
}

std::string_view meaning_of(Reason reason) {
  switch (reason) {
    case Reason::not_compiled:
      return "the call fell back to eager";
    case Reason::eager_failed:
      return "the eager run itself failed";
    case Reason::both_raised:
      return "both sides raised an error";
    case Reason::refused:
      return "the compiler declined in a documented way";
    case Reason::ill_conditioned:
      return "rounding alone moves eager as much";
    case Reason::closer_to_float64:
      return "the compiled result is the more accurate";
    case Reason::unspecified:
      return "PyTorch leaves the result open";
    case Reason::no_evidence:
      return "the runs that tell rounding from a bug failed";
    case Reason::state_differs:
      return "an earlier step left the two sides apart";
    case Reason::out_of_memory:
      return "the case ran out of memory";
    case Reason::not_run:
      return "the run ended before this call";
    case Reason::not_captured:
      return "the delivery path declined to capture the program";
    case Reason::guard_failed:
      return "the captured program's guards declined the call";
    case Reason::outside_promise:
      return "the delivery path promises nothing about this call";
    case Reason::rejected:
      return "eager does not accept this call";
  }
  std::unreachable();
}

}  // namespace

std::string title_of(const Finding& finding) {
  const std::string names = finding.ops.empty() ? finding.model : listed(finding.ops);
  return fmt::format("{} {}{}{}", delivery_of(finding.path).title, misdeed_of(finding),
                     names.empty() ? "" : " for " + names, circumstance_of(finding));
}

std::string account_of(const Finding& finding) {
  std::string account(consequence_of(finding.severity));
  if (finding.stale) {
    account += " The result is stale: it is right if the earlier calls are left out of the compiled side.";
  }
  if (!finding.layer.empty()) {
    account += fmt::format(" The experiments point to {}{}.", finding.layer,
                           finding.culprit.empty() ? "" : ", and within it to " + finding.culprit);
  }
  if (finding.needs_vector_code) account += " Only vectorised code is affected.";
  if (finding.reruns > 0) {
    account += fmt::format(" It {} in {} of {} runs in a clean process.",
                           finding.flaky ? "is flaky: it showed" : "showed", finding.reruns_diverged, finding.reruns);
  }
  return account;
}

std::string check_of(const Divergence& divergence) {
  switch (divergence.property) {
    case Property::raises:
    case Property::finishes:
      return "outcome";
    case Property::shares_memory:
      return fmt::format("{} shares memory with {}", divergence.path, divergence.other_path);
    case Property::python_value:
    case Property::elements:
      return divergence.path;
    default:
      return fmt::format("{} of {}", magic_enum::enum_name(divergence.property), divergence.path);
  }
}

std::vector<std::string> caveats_of(const Finding& finding) {
  std::vector<std::string> caveats;
  if (finding.fixed) {
    const bool older = std::is_lt(compare_versions(finding.rechecked_on, finding.target.torch_version));
    caveats.push_back(fmt::format("{} in {}", older ? "absent" : "fixed", finding.rechecked_on));
  }
  if (finding.known) caveats.emplace_back(finding.known->intended ? "intended" : "known");
  if (finding.flaky) caveats.push_back(fmt::format("flaky {}/{}", finding.reruns_diverged, finding.reruns));
  if (!finding.reproduces) caveats.emplace_back("unverified");
  return caveats;
}

std::string_view meaning_of_abstention(std::string_view reason) {
  std::string name(reason);
  std::ranges::replace(name, '-', '_');
  const std::optional<Reason> known = magic_enum::enum_cast<Reason>(name);
  return known ? meaning_of(*known) : "";
}

}  // namespace stalemate
