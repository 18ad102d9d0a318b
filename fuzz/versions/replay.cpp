#include "fuzz/versions/replay.hpp"

#include <algorithm>
#include <chrono>
#include <deque>
#include <future>
#include <memory>
#include <semaphore>
#include <set>
#include <utility>

#include <fmt/format.h>
#include <magic_enum/magic_enum.hpp>

#include "corpus/errors.hpp"
#include "corpus/storage/expectations.hpp"
#include "corpus/tables/delivery.hpp"
#include "fuzz/run/case_run.hpp"
#include "fuzz/versions/seen.hpp"
#include "harness/os/folders.hpp"
#include "harness/pool/availability.hpp"
#include "reports/reproducer/runs.hpp"
#include "reports/storage/conformance_store.hpp"
#include "reports/storage/documents.hpp"
#include "reports/text/escaping.hpp"

namespace stalemate {
namespace {

std::string_view first_line(std::string_view text) { return text.substr(0, text.find('\n')); }

std::string describe_divergence(const Divergence& divergence) {
  return fmt::format("{} at step {}{}{}: eager {}, compiled {}", name_of(divergence.kind), divergence.step,
                     divergence.path.empty() ? "" : " in ", divergence.path, first_line(divergence.eager),
                     first_line(divergence.compiled));
}

std::string describe_reasons(const std::set<Reason>& reasons) {
  std::string text;
  for (const Reason reason : reasons)
    text += fmt::format("{}{}", text.empty() ? "" : ", ", magic_enum::enum_name(reason));
  std::ranges::replace(text, '_', ' ');
  return text;
}

void assess_divergence(const Divergence& divergence, std::string_view expected, Replayed& result) {
  result.kind = divergence.kind;
  result.divergence = divergence;
  result.detail = describe_divergence(divergence);
  if (name_of(divergence.kind) == expected) {
    result.outcome = Outcome::as_expected;
    return;
  }
  result.outcome = severity_of(divergence.kind) == Severity::minor ? Outcome::minor : Outcome::regressed;
  if (!expected.empty()) result.detail += fmt::format(" (expected {})", expected);
}

// An expectation speaks of its case's own backend, path and code generator, on its own device. Only a bug in Dynamo or
// AOTAutograd, which other backends build on, may also show elsewhere, and then exactly as it was recorded.
Replayed assess_against(const Judgement& judgement, const Expectation& expectation, const CompileOptions& stored,
                        const CompileOptions& used, const std::string& device) {
  const bool is_own = used.backend == stored.backend && used.path == stored.path &&
                      asks_for_triton(used) == asks_for_triton(stored) &&
                      device == (expectation.device.empty() ? "cpu" : expectation.device);
  const bool is_inherited = used.path == stored.path && !generates_kernels(stored) && !expectation.seen.empty() &&
                            main_divergence(judgement) != nullptr;
  Replayed result = assess(judgement, is_own || is_inherited ? expectation.diverges : "");
  const Divergence* unseen = first_unseen(judgement, expectation);
  if (result.kind && result.outcome == Outcome::as_expected && unseen != nullptr) {
    assess_divergence(*unseen, "", result);
    result.detail += " (the case was stored with another divergence)";
  } else if (result.outcome == Outcome::now_fixed && !was_compared_where_seen(judgement, expectation)) {
    result.outcome = Outcome::skipped;
  } else if (result.outcome == Outcome::regressed && !is_own && !expectation.diverges.empty()) {
    result.detail +=
        fmt::format(" (the case's own bug is in {})", asks_for_triton(stored) ? "Triton kernels" : route_of(stored));
  }
  return result;
}

// Whether it is a finding that no recheck has seen fixed, or a failing cell of `conform`.
bool has_never_passed(const StoredCase& stored) {
  const std::filesystem::path folder = std::filesystem::absolute(stored.file).parent_path();
  if (!stored.subject.expectations.empty()) return false;
  if (folder.filename() == kFailingCases) return is_there(folder.parent_path() / kConformanceFile);
  try {
    return !load_finding_document(folder / "finding.json").fixed;
  } catch (const InputError&) {
    return false;
  }
}

void start_replay(Pool& pool, const StoredCase& stored, const ReplayOptions& options, bool urgent,
                  const std::function<void(Replayed)>& done) {
  Case subject = as_replayed(stored.subject, options);
  if (const auto obstacle = why_cannot_run(pool.info(), subject)) {
    done({.detail = *obstacle});
    return;
  }
  const Expectation* found = expectation_for(subject, pool.info().torch_version);
  auto finish = [done, expectation = found == nullptr ? Expectation{} : *found, own = stored.subject.options,
                 used = subject.options, device = pool.info().device_type(),
                 never_passed = has_never_passed(stored)](const CaseResult& case_result) {
    Replayed result = assess_against(case_result.judgement, expectation, own, used, device);
    result.never_passed = never_passed;
    result.cpu_s = case_result.cpu_s;
    done(std::move(result));
  };
  run_case(pool, std::move(subject), {.executor = options.executor, .clean_process = true, .urgent = urgent},
           std::move(finish));
}

}  // namespace

std::string_view label_of(const Replayed& result) {
  switch (result.outcome) {
    case Outcome::as_expected:
      return "as expected";
    case Outcome::regressed:
      return result.never_passed ? "STILL FAILS" : "REGRESSED";
    case Outcome::minor:
      return "minor";
    case Outcome::now_fixed:
      return "now fixed";
    case Outcome::skipped:
      break;
  }
  return "skipped";
}

std::string line_of(const Replayed& result) {
  return one_line(fmt::format("{:<12} {}: {}", label_of(result), result.file, result.detail));
}

Case as_replayed(Case subject, const ReplayOptions& options) {
  subject.options = with_codegen(overridden(subject.options, options.path, options.backend), options.codegen);
  return subject;
}

Replayed assess(const Judgement& judgement, std::string_view expected) {
  Replayed result{.seen = seen_in(judgement), .ran = true};
  std::set<Reason> reasons;  // Of the steps that were not compared.
  std::set<Reason> excuses;  // Of all that do not agree.
  for (const StepVerdict& step : judgement) {
    result.calls_compared += was_compared(step) ? 1 : 0;
    if (const auto* abstention = std::get_if<Abstain>(&step.verdict)) {
      excuses.insert(abstention->reason);
      if (!was_compared(step)) reasons.insert(abstention->reason);
    }
  }
  if (const Divergence* divergence = main_divergence(judgement)) {
    assess_divergence(*divergence, expected, result);
    return result;
  }
  if (result.calls_compared == 0) {
    result.detail = "nothing was compared: " + (reasons.empty() ? "it has no call" : describe_reasons(reasons));
    return result;
  }
  const auto agrees = [](const StepVerdict& step) { return std::holds_alternative<Agree>(step.verdict); };
  result.detail = fmt::format("{} of {} calls agree", std::ranges::count_if(judgement, agrees), judgement.size());
  if (!excuses.empty()) result.detail += fmt::format(" (the rest: {})", describe_reasons(excuses));
  if (expected.empty()) {
    result.outcome = Outcome::as_expected;
    return result;
  }
  // The expected divergence may lie in a call that was not judged, unless both sides refused that call alike.
  reasons.erase(Reason::both_raised);
  reasons.erase(Reason::no_triton_kernel);
  result.outcome = reasons.empty() ? Outcome::now_fixed : Outcome::skipped;
  result.detail = fmt::format("expected {}, but {}", expected, result.detail);
  return result;
}

void replay(Pool& pool, std::span<const StoredCase> cases, const ReplayOptions& options,
            const std::function<void(Replayed)>& report) {
  // Shared with the callbacks, which outlive this function if `report` throws.
  const auto vacancies = std::make_shared<std::counting_semaphore<>>(pool.capacity());
  std::deque<std::future<Replayed>> waiting;
  const auto report_oldest = [&] {
    Replayed result = waiting.front().get();
    waiting.pop_front();
    pool.check_alive();
    result.torch_version = pool.info().torch_version;
    report(std::move(result));
  };
  for (const StoredCase& stored : cases) {
    vacancies->acquire();
    const auto promise = std::make_shared<std::promise<Replayed>>();
    waiting.push_back(promise->get_future());
    start_replay(pool, stored, options, cases.size() == 1, [vacancies, promise, file = stored.file](Replayed result) {
      result.file = file;
      promise->set_value(std::move(result));
      vacancies->release();
    });
    while (!waiting.empty() && waiting.front().wait_for(std::chrono::seconds(0)) == std::future_status::ready) {
      report_oldest();
    }
  }
  while (!waiting.empty()) report_oldest();
}

}  // namespace stalemate
