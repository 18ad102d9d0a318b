// Takes a case to its verdicts: runs both sides, and fetches whatever evidence the oracles ask for.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "corpus/ir/case.hpp"
#include "harness/emitter/emitter.hpp"
#include "harness/pool/pool.hpp"
#include "oracles/judge.hpp"

namespace stalemate {

// For each job of a user's model, since only the user knows how long that takes.
inline constexpr std::chrono::minutes kModelTimeLimit{30};

// See Job for the first four.
struct RunOptions {
  Executor executor = Executor::fast;
  bool clean_process = false;
  bool urgent = false;
  bool coverage = false;
  bool keep_evidence = false;
  CompiledVariant variant;
  std::optional<std::chrono::seconds> time_limit;  // In place of the usual one for a job.
};

struct CaseResult {
  Observation eager;
  Observation compiled;
  Judgement judgement;
  Evidence evidence;  // What the judgement took, if the options ask for it.
  std::vector<std::uint64_t> lines;
  double cpu_s = 0;  // Evidence included.
};

// Whether the pool was cancelled before both sides had run.
bool was_cancelled(const CaseResult& case_result);

// Whether the first call was compared, and neither raised nor crashed.
bool shows_its_operators(const Judgement& judgement);

// `done` is called exactly once, under the rules of Pool::submit. The case must be well-formed.
void run_case(Pool& pool, Case subject, const RunOptions& options, std::function<void(CaseResult)> done);
CaseResult run_case(Pool& pool, Case subject, const RunOptions& options = {});

// Judges a result's observations again, after the caller has changed them. It keeps and adds to the evidence.
CaseResult judge_again(Pool& pool, Case subject, CaseResult result);

}  // namespace stalemate
