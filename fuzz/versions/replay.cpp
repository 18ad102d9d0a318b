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

#include "corpus/storage/expectations.hpp"
#include "corpus/tables/delivery.hpp"
#include "fuzz/run/case_run.hpp"
#include "harness/pool/availability.hpp"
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

// What the case expects holds for its own backend. On another, the same divergence is no surprise, but nor is its
// absence a fix.
Replayed assess_result(const CaseResult& case_result, std::string_view expected, bool own_backend) {
  const bool diverged = main_divergence(case_result.judgement) != nullptr;
  Replayed result = assess(case_result.judgement, own_backend || diverged ? expected : "");
  result.cpu_s = case_result.cpu_s;
  return result;
}

void start_replay(Pool& pool, const StoredCase& stored, const ReplayOptions& options, bool urgent,
                  const std::function<void(Replayed)>& done) {
  Case subject = as_replayed(stored.subject, options);
  if (const auto obstacle = why_cannot_run(pool.info(), subject)) {
    done({.detail = *obstacle});
    return;
  }
  const Expectation* expectation = expectation_for(subject, pool.info().torch_version);
  auto finish = [done, expected = expectation == nullptr ? "" : expectation->diverges,
                 own_backend = subject.options.backend == stored.subject.options.backend &&
                               subject.options.path == stored.subject.options.path](const CaseResult& result) {
    done(assess_result(result, expected, own_backend));
  };
  run_case(pool, std::move(subject), {.executor = options.executor, .clean_process = true, .urgent = urgent},
           std::move(finish));
}

}  // namespace

std::string_view label_of(Outcome outcome) {
  switch (outcome) {
    case Outcome::as_expected:
      return "as expected";
    case Outcome::regressed:
      return "REGRESSED";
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
  return one_line(fmt::format("{:<12} {}: {}", label_of(result.outcome), result.file, result.detail));
}

Case as_replayed(Case subject, const ReplayOptions& options) {
  subject.options = overridden(subject.options, options.path, options.backend);
  return subject;
}

Replayed assess(const Judgement& judgement, std::string_view expected) {
  Replayed result;
  std::set<Reason> reasons;
  for (const StepVerdict& step : judgement) {
    if (const auto* abstention = std::get_if<Abstain>(&step.verdict)) {
      reasons.insert(abstention->reason);
    } else {
      ++result.calls_compared;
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
  result.detail = fmt::format("{} of {} calls agree", result.calls_compared, judgement.size());
  if (!reasons.empty()) result.detail += fmt::format(" (the rest: {})", describe_reasons(reasons));
  if (expected.empty()) {
    result.outcome = Outcome::as_expected;
    return result;
  }
  // The expected divergence may lie in a call that was not judged, unless both sides refused that call alike.
  reasons.erase(Reason::both_raised);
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
