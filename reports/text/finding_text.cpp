#include "reports/text/finding_text.hpp"

#include <algorithm>
#include <cctype>
#include <span>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <magic_enum/magic_enum.hpp>

#include "corpus/storage/expectations.hpp"
#include "corpus/tables/backends.hpp"
#include "corpus/tables/delivery.hpp"
#include "reports/text/figures.hpp"

namespace stalemate {
namespace {

// More names than this make a title a list.
constexpr std::size_t kNamesInTitle = 3;

// With these, a title stays within the 256 characters that GitHub allows.
constexpr std::size_t kValueInTitle = 40;
constexpr std::size_t kMessageInTitle = 110;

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

// A value as a title gives it, or nothing if it is too long for one. Digits go as long as the two stay different.
std::string brief(const std::string& value, const std::string& other) {
  const auto number = number_in<double>(value);
  const auto other_number = number_in<double>(other);
  if (!number || number_in<std::int64_t>(value)) {
    return value.size() <= kValueInTitle && !value.contains('\n') ? std::string(without_module(value)) : "";
  }
  std::string rounded = fmt::format("{:.4g}", *number);
  return other_number && rounded == fmt::format("{:.4g}", *other_number) ? value : rounded;
}

// "gives shape (2,) instead of (2, 2)", or the fallback where the two sides cannot be put so briefly.
std::string contrast(std::string_view verb, const Divergence& divergence, std::string fallback) {
  const std::string compiled = brief(divergence.compiled, divergence.eager);
  const std::string eager = brief(divergence.eager, divergence.compiled);
  if (compiled.empty() || eager.empty()) return fallback;
  const std::string_view property = magic_enum::enum_name(divergence.property);
  const bool is_named = divergence.property == Property::shape || divergence.property == Property::device ||
                        divergence.property == Property::requires_grad || divergence.property == Property::strides;
  return fmt::format("{} {}{}{} instead of {}", verb, is_named ? property : "", is_named ? " " : "", compiled, eager);
}

// An error's type with the first sentence of its message, if that is whole and short, or else with its place.
std::string error_in_title(std::string_view error, std::string_view symptom) {
  error = error.substr(0, error.find('\n'));
  const std::string_view type = error.substr(0, error.find(':'));
  std::string_view message = error.substr(std::min(type.size() + 2, error.size()));
  for (std::size_t stop = message.find(". "); stop != std::string_view::npos; stop = message.find(". ", stop + 1)) {
    if (std::isupper(static_cast<unsigned char>(message.substr(stop + 2).empty() ? 'A' : message[stop + 2])) != 0) {
      message = message.substr(0, stop);
    }
  }
  if (message.ends_with('.')) message.remove_suffix(1);
  const auto count = [&](std::string_view marks) {
    return std::ranges::count_if(message, [&](char letter) { return marks.contains(letter); });
  };
  const bool is_whole =
      !message.empty() && !std::string_view(",:;").contains(message.back()) && count("([{") == count(")]}");
  if (is_whole && message.size() <= kMessageInTitle) return fmt::format("{} \"{}\"", type, message);
  if (symptom.starts_with(fmt::format("{} in ", type))) return std::string(symptom);
  return type.empty() ? "an error" : std::string(type);
}

// Completes "torch.compile ...", or the same for another path.
std::string failure_of(const Finding& finding) {
  const Divergence& divergence = finding.divergence;
  const std::string& path = divergence.path;
  switch (finding.kind) {
    case Kind::structure:
    case Kind::dtype:
    case Kind::shape:
    case Kind::device:
    case Kind::requires_grad:
    case Kind::value:
    case Kind::strides:
      return contrast("returns", divergence, fmt::format("differs from eager in {}", check_of(divergence)));
    case Kind::gradient:
      return contrast("computes a gradient of", divergence, "computes a wrong gradient");
    case Kind::mutation:
    case Kind::state_leak:
      return contrast(fmt::format("leaves {} with", path), divergence,
                      fmt::format("leaves {} in another state than eager", path));
    case Kind::aliasing:
      return fmt::format("changes whether {}", check_of(divergence));
    case Kind::exception:
      return "raises " + error_in_title(divergence.compiled, divergence.symptom);
    case Kind::crash:
      return "crashes the process" + (divergence.symptom.starts_with("SIG") ? " with " + divergence.symptom : "");
    case Kind::hang:
      return "hangs";
    case Kind::missed_error:
      return "does not raise eager's " + error_in_title(divergence.eager, "");
  }
  std::unreachable();
}

std::string circumstance_of(const Finding& finding) {
  if (finding.knobs.empty()) return finding.stale ? " after an earlier call" : "";
  if (!finding.stale) return " under " + listed(finding.knobs);
  return fmt::format(" after {} change{}", listed(finding.knobs), finding.knobs.size() == 1 ? "s" : "");
}

std::string account_of_kernels(const Finding& finding) {
  const bool is_triton = finding.codegen == Codegen::triton;
  const std::string_view other = is_triton ? "C++ kernels" : "Triton kernels, when interpreted,";
  std::string text;
  if (is_triton && finding.target.interprets_triton())
    text = fmt::format(" Its Triton kernels ran in the interpreter of Triton {}, and not on a GPU.",
                       finding.target.triton);
  if (finding.other_codegen_diverges) {
    text += fmt::format(" {} {}.", other, *finding.other_codegen_diverges ? "show it too" : "do not show it");
  } else if (!text.empty()) {
    text += " C++ kernels gave no verdict.";
  }
  return text;
}

std::string history_of_versions(const Finding& finding) {
  std::string text;
  if (!finding.last_good.empty() && !finding.first_bad.empty()) {
    text = fmt::format(" It is a regression since {}: {} gets it right.", finding.first_bad, finding.last_good);
  } else if (!finding.last_good.empty()) {
    text = fmt::format(" It is a regression since {}, which gets it right.", finding.last_good);
  } else if (!finding.first_bad.empty()) {
    text = fmt::format(" It goes back at least to {}.", finding.first_bad);
  }
  return finding.first_fixed.empty() ? text : fmt::format("{} It is fixed in {}.", text, finding.first_fixed);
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
      return "rounding alone can make the result anything";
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
    case Reason::rounding:
      return "rounding alone moves eager as far";
    case Reason::other_draws:
      return "the backend draws other random numbers, and the result is within their spread";
    case Reason::opaque:
      return "an object could not be opened";
    case Reason::no_triton_kernel:
      return "the call ran no Triton kernel";
    case Reason::not_interpreted:
      return "Triton's interpreter cannot run a kernel of the call";
  }
  std::unreachable();
}

}  // namespace

std::string title_of(const Finding& finding) {
  const std::string names = finding.ops.empty() ? finding.model : listed(finding.ops);
  return fmt::format("{} {}{}{}", delivery_of(finding.path).title, failure_of(finding),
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
  if (!finding.module.empty() || !finding.line.empty()) {
    account += fmt::format(" In the model it arises{}{}{}{}.", finding.module.empty() ? "" : " in the module ",
                           finding.module, finding.line.empty() ? "" : " at ", finding.line);
  }
  if (!finding.search_note.empty()) account += " " + finding.search_note;
  if (finding.has_real_values)
    account += " The reproducer holds numbers from the model, since plain ones hide the bug.";
  if (finding.needs_vector_code) account += " Only vectorised code is affected.";
  if (finding.needs_imports) {
    account +=
        fmt::format(" It shows {} {}.", *finding.needs_imports ? "only with" : "also without", listed(finding.imports));
  }
  account += account_of_kernels(finding) + history_of_versions(finding);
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
  if (finding.codegen == Codegen::triton && finding.target.interprets_triton()) caveats.emplace_back("interpreted");
  if (finding.flaky) caveats.push_back(fmt::format("flaky {}/{}", finding.reruns_diverged, finding.reruns));
  if (!finding.reproduces && !finding.known) caveats.emplace_back("unverified");
  return caveats;
}

bool is_set_apart(const FindingReport& report, const Summary& summary) {
  const auto is_users = [](const std::string& backend) { return !backend.empty() && backend_of(backend).name.empty(); };
  const std::optional<bool> needs_imports = report.finding.needs_imports;
  return needs_imports ? !*needs_imports : is_users(summary.backend) && !is_users(report.reduced.options.backend);
}

std::string_view meaning_of_abstention(std::string_view reason) {
  std::string name(reason);
  std::ranges::replace(name, '-', '_');
  const std::optional<Reason> known = magic_enum::enum_cast<Reason>(name);
  return known ? meaning_of(*known) : "";
}

}  // namespace stalemate
