// Takes a case to its verdicts: runs both sides, and fetches whatever evidence the oracles ask for.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <vector>

#include "corpus/case.hpp"
#include "harness/emitter.hpp"
#include "harness/pool.hpp"
#include "oracles/judge.hpp"

namespace stalemate {

// For each job of a user's model, since only the user knows how long that takes.
inline constexpr std::chrono::minutes kModelTimeLimit{30};

// See Job for the first four.
struct ExamOptions {
  Executor executor = Executor::fast;
  bool clean_process = false;
  bool urgent = false;
  bool coverage = false;
  bool keep_evidence = false;
  CompiledVariant variant;
};

struct Examination {
  Observation eager;
  Observation compiled;
  Judgement judgement;
  Evidence evidence;  // What the judgement took, if the options ask for it.
  std::vector<std::uint64_t> lines;
  double cpu_s = 0;  // Evidence included.
};

// Whether the pool was cancelled before both sides had run.
bool was_cancelled(const Examination& examination);

// `done` is called exactly once, under the rules of Pool::submit. The case must be well-formed.
void examine(Pool& pool, Case subject, const ExamOptions& options, std::function<void(Examination)> done);
Examination examine(Pool& pool, Case subject, const ExamOptions& options = {});

}  // namespace stalemate
