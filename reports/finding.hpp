// What triage makes of a divergence.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "corpus/ir/case.hpp"
#include "harness/target.hpp"
#include "oracles/verdict.hpp"

namespace stalemate {

// One of blame's experiments.
struct Trial {
  std::string what;    // "backend aot_eager", "graph caches off", "scalar code"
  std::string result;  // "agrees", "diverges", or why it gave no verdict
};

// All but the case itself: the content of finding.json.
struct Finding {
  std::string signature;  // Reads like a title: "stale dtype in fx-graph-cache after default_dtype".
  Kind kind = Kind::value;
  Severity severity = Severity::silent;
  bool stale = false;
  bool flaky = false;
  std::string layer;
  std::string culprit;  // The pass, decomposition or lowering within the layer, where blame found one.
  std::vector<std::string> knobs;
  std::vector<std::string> ops;
  std::optional<std::vector<Need>> needs;  // Absent if no experiment has looked for them.
  double first_seen_s = 0;
  double triage_cpu_s = 0;
  int reruns = 0;  // Of the reduced case, each in a clean process on the stock executor.
  int reruns_diverged = 0;
  bool minimal = false;     // Reduction reached a fixpoint within its budget.
  bool reproduces = false;  // repro.py was run in a bare interpreter, and showed the divergence.
  bool needs_vector_code = false;
  Divergence divergence;
  std::vector<Trial> trials;
  std::vector<std::string> evidence;  // Recompile reasons and cache counters, one fact a line.
  std::string workaround;             // Python that makes it agree, or empty.
  std::optional<KnownIssue> known;
  std::vector<std::string> imports;  // The file names of what --import loaded.
  TargetInfo target;
  std::string rechecked_on;     // The PyTorch version of the latest recheck, or empty.
  bool fixed = false;           // It agreed on that version.
  Path path = Path::compile;    // That of the reduced case.
  std::string model;            // The user's model, as FILE.py:NAME, or empty for a generated program.
  std::string rechecked_build;  // The TargetInfo::build of the latest recheck, or empty.
  std::string model_id;         // Tells apart models whose files have one name: a checksum of the file's path.
  std::string module;           // The one of the user's model that is at fault, as "blocks.5.act", or empty.
  std::vector<std::string> other_modules;  // Those that make the same calls.
  std::string line;                        // Where the model makes the call, as "model.py:17", or empty.
  std::string search_note;                 // Where the search in a model gave up or fell short, or empty.
  bool has_real_values = false;  // The case holds numbers from the user's model, since plain ones cure the bug.
  std::string environment;       // What torch.utils.collect_env printed, or empty.
  // Whether the case agrees without the --import files. Empty if there are none, or if it cannot run without them.
  std::optional<bool> needs_imports;
  // What --base or `bisect` has shown of other versions. Each is empty where that is not known.
  std::string last_good;
  std::string first_bad;
  std::string first_fixed;
  std::optional<Codegen> codegen;  // Empty for a finding that has no kernels of Inductor's.
  std::optional<bool> other_codegen_diverges;
  std::vector<std::string> kernels;  // The Triton kernels that the diverging step launched.
};

// The content of one finding's folder. issue.md is derived from it.
struct FindingReport {
  Finding finding;
  Case reduced;
  std::string reproducer;
};

}  // namespace stalemate
