// The figures of a campaign, while it runs and once it has ended.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "harness/target.hpp"

namespace stalemate {

using Tally = std::map<std::string, std::int64_t>;

struct Sample {
  double elapsed_s = 0;
  std::int64_t cases = 0;
  std::int64_t lines_covered = 0;
  std::int64_t findings = 0;
  double cpu_s = 0;
  double triage_cpu_s = 0;
};

// Each error is the greatest difference from eager over the greatest element.
struct ModuleError {
  std::string module;  // Empty for the model itself.
  double output = 0;
  std::optional<double> gradient;  // Of its first parameter.
};

struct FocusLineSummary {
  std::int64_t number = 0;
  std::string text;
  bool in_warm_up = false;
};

struct FocusSummary {
  std::string file;
  std::string function;  // Empty for lines that run only on import, which has none to show.
  std::vector<FocusLineSummary> lines;
  std::vector<std::string> reached_by;  // What the cases that reach it have been seen to need.
  bool is_replaced = false;             // It has run only without the --import files.
};

// Runs with the same --job-id share one budget. This is where the campaign stood when the first of them began.
struct JobStart {
  std::string id;
  double elapsed_s = 0;
  std::int64_t cases = 0;
};

// The content of DIR/summary.json. A resumed campaign adds to it.
struct Summary {
  std::int64_t cases = 0;
  std::int64_t valid_cases = 0;          // Eager ran them as the reference model predicted.
  std::int64_t calls_compared = 0;       // Calls and backward passes that agreed or diverged.
  std::int64_t ops_compiled = 0;         // See operators_compiled in fuzz/search/statistics.hpp.
  std::int64_t python_cases = 0;         // Those with general Python.
  std::int64_t python_cases_traced = 0;  // Of those, the ones that Dynamo traced whole.
  std::int64_t distinct_ops = 0;
  std::int64_t distinct_knobs = 0;
  std::int64_t findings = 0;
  std::int64_t new_findings = 0;    // First seen in this run, and matching no known issue.
  std::int64_t fixed_findings = 0;  // Those that agreed when they were last rechecked.
  std::int64_t divergences = 0;     // Cases that diverged, repeats included.
  std::int64_t repeats = 0;         // Of those, the ones that a finding already explains.
  std::int64_t unconfirmed = 0;     // The ones that never showed again in a clean process.
  std::int64_t untriaged = 0;       // The ones that triage has not reached.
  std::int64_t waiting = 0;         // Of those, the ones that the folder keeps for the next run.
  std::int64_t lines_covered = 0;   // In PyTorch's compiler, beyond those that the warm-up reaches.
  std::int64_t corpus = 0;
  std::int64_t adopted_cases = 0;  // Taken from other shards in this run.
  std::int64_t adopted_findings = 0;
  double elapsed_s = 0;
  double cpu_s = 0;         // Children included.
  double triage_cpu_s = 0;  // The part of it spent on findings.
  double python_cpu_s = 0;  // The part of it that ran the cases with general Python.
  double own_cpu_s = 0;     // The part of it spent in Stalemate's C++.
  bool vectorized = false;
  std::uint64_t seed = 0;
  std::string id;  // Tells a merge this campaign from any other. Empty in what a merge has written.
  JobStart job;
  TargetInfo target;
  std::vector<std::string> imports;  // The file names of what --import loaded.
  std::string backend;               // The --backend that the folder was started with, or empty.
  std::string failure;               // Why the latest run proves nothing, or empty.
  Tally abstentions;                 // By reason.
  Tally cases_by_backend;
  Tally patterns_fired;  // How often each of Inductor's patterns was applied, those that never were included.
  std::map<std::string, Tally> ops_by_dtype;    // Operator, then dtype: compared calls.
  std::map<std::string, Tally> knobs_by_value;  // Knob, then value: compared calls.
  std::vector<Sample> timeline;
  std::int64_t declined_cases = 0;  // A backend of the user's declined one of their graphs, or handed it back.
  std::int64_t triton_cases = 0;    // Those that launched a Triton kernel.
  Tally ops_in_triton;              // By operator, the compared calls that compiled it into such a kernel.
  std::string base;                 // The version of the latest run's --base, or empty.
  std::int64_t on_base = 0;         // Of the divergences, the ones that the base has too.
  Tally base_bugs;                  // The same, by a description of what went wrong.
  std::vector<FocusSummary> focus;  // That of the latest run.
  Tally focus_cases;                // By "FILE:NUMBER", the cases that ran each line of the focus on this build.
  std::string swept;                // The build, backend and code generator of the last sweep that was finished.
};

}  // namespace stalemate
