// The grades of a backend on the conformance matrix, and what people read of them.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "harness/target.hpp"
#include "oracles/verdict.hpp"

namespace stalemate {

enum class Section : std::uint8_t { forward, backward, knob, option, fused };
enum class Grade : std::uint8_t { pass, fail, unsupported, abstained };

// Against a baseline. `added`: the baseline lacks the cell.
enum class Change : std::uint8_t { same, better, worse, added };

struct GradedCell {
  std::string name;  // "sort.values/int8/forward", "ones/default_dtype"
  std::string op;
  std::string family;
  Section section = Section::forward;
  std::string dtype;
  std::string knob;
  std::string option;
  Grade status = Grade::abstained;
  std::optional<Kind> kind;  // Of the divergence. A cell that passes can have a minor one.
  std::string reason;        // Why it is unsupported or abstained: the name of a Reason.
  std::string detail;
  std::string surprise;   // Where eager departs from the reference model.
  std::string case_file;  // Of a failing cell, relative to the folder.
  std::optional<Change> change;
  std::optional<std::int64_t> together;  // If it fails only beside other cells, how many its case holds.
};

struct ConformanceRun {
  std::string path;
  std::string backend;  // Empty on a path that has none.
  TargetInfo target;
  std::int64_t resumed = 0;  // Cells that an interrupted run had graded. The times include that run's.
  double elapsed_s = 0;
  double cpu_s = 0;
  std::vector<std::string> unsupported;  // What --unsupported named.
  std::string base;                      // The version of --base, or empty.
};

struct Conformance {
  ConformanceRun run;
  std::vector<GradedCell> results;
};

struct GradeCounts {
  std::int64_t cells = 0;
  std::int64_t pass = 0;
  std::int64_t fail = 0;
  std::int64_t unsupported = 0;
  std::int64_t abstained = 0;
  std::optional<double> score;  // The share that pass, of the cells that are not abstained.
  std::int64_t minor = 0;       // Cells that pass with a minor divergence.
  std::int64_t surprises = 0;
  std::int64_t worse = 0;
  std::int64_t better = 0;
  std::int64_t unexpected = 0;
};

// "value: step 0, result ...", or "refused: Unsupported: ...". Empty for a cell that simply passed.
std::string account_of_cell(const GradedCell& cell);

// With a baseline, a cell that got worse. Without one, a cell that fails.
bool is_unexpected(const GradedCell& cell);

// A baseline accepts one failure of a cell, and not another in its place.
Change change_between(const GradedCell& before, const GradedCell& now);

// "inductor on PyTorch 2.14.1 (cpu)"
std::string subject_of(const ConformanceRun& run);

// Rounded down, so that only a backend without a fault reads 100%.
std::string score_of(const GradeCounts& counts);

// Of one section, or of all.
GradeCounts count_grades(const std::vector<GradedCell>& cells, std::optional<Section> section = std::nullopt);

// The closing words of a run, whose report.html is `page`.
std::string conformance_summary(const std::filesystem::path& page, const Conformance& conformance);

// One test for each cell. Only an unexpected one fails.
std::string conformance_junit(const Conformance& conformance);

}  // namespace stalemate
