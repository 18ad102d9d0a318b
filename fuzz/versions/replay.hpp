// Runs stored cases, and holds each against what it expects.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "corpus/storage/store.hpp"
#include "harness/pool/pool.hpp"
#include "oracles/verdict.hpp"

namespace stalemate {

enum class Outcome : std::uint8_t {
  as_expected,
  regressed,  // It diverges, beyond a minor kind, where it should not.
  minor,      // A minor divergence that was not expected.
  now_fixed,  // It was expected to diverge, and agrees.
  skipped,    // What ran proves nothing either way.
};

struct Replayed {
  std::string file;
  std::string torch_version;
  Outcome outcome = Outcome::skipped;
  std::string detail;
  std::optional<Kind> kind;  // Of the main divergence.
  std::optional<Divergence> divergence;
  std::int64_t calls_compared = 0;
  double cpu_s = 0;
  std::vector<SeenDivergence> seen;  // Every divergence, as an expectation records it.
  bool never_passed = false;         // It is a finding, so to diverge is no regression.
  bool ran = false;                  // False if the target lacks what the case needs.
};

std::string_view label_of(const Replayed& result);

// The outcome, the file and the detail, on one line that is safe for a terminal.
std::string line_of(const Replayed& result);

// `expected` is the name of a kind, or empty for agreement.
Replayed assess(const Judgement& judgement, std::string_view expected);

struct ReplayOptions {
  std::optional<std::string> backend;  // Takes the place of each case's own.
  std::optional<Path> path;            // And so does this.
  Executor executor = Executor::fast;
  std::optional<Codegen> codegen;
};

// The case as these options run it.
Case as_replayed(Case subject, const ReplayOptions& options);

// Many run at once, each in a clean process. `report` is called on this thread, in the order of the cases.
void replay(Pool& pool, std::span<const StoredCase> cases, const ReplayOptions& options,
            const std::function<void(Replayed)>& report);

}  // namespace stalemate
