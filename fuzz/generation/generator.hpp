// Random valid cases, and random valid edits of them.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "corpus/ir/case.hpp"
#include "fuzz/generation/rng.hpp"
#include "fuzz/generation/theme.hpp"

namespace stalemate {

class Usage;
struct Aim;
struct Knob;
struct Operator;

struct GeneratorOptions {
  std::string backend = "inductor";
  int operators = 0;   // About how many a program has. 0 varies it, to suit what the backend costs.
  bool plain = false;  // A straight line of functional tensor operators, called once: what other fuzzers make.
  const Usage* usage = nullptr;  // With it, themes and knobs take turns, and neglected operators are the likeliest.
  Theme theme = Theme::none;     // Drawn too, if `operators` is 0.
  const Knob* knob = nullptr;    // For Theme::knob.
  bool has_catalogue = false;    // A plan may have a theme that only the caller can draw a case for.
  const Aim* aim = nullptr;      // It is followed as far as is cheap, so the caller must still check the case.
  // For a sweep, the rows to apply: one of them under Theme::knob, and otherwise each. The case then has plain options
  // and data, and no change in its history but the theme's.
  std::vector<const Operator*> swept;
};

// For property tests.
rc::Gen<Case> arbitrary_case(const GeneratorOptions& options = {});

// The same seed and options always give the same case.
Case generate_case(std::uint64_t seed, const GeneratorOptions& options = {});

// A case around one application of this row, in any of its spellings, and called once. For table-wide tests.
Case generate_case_for_row(std::uint64_t seed, const std::string& row_name);

// Random options with which to compile this program.
CompileOptions draw_options(Rng& rng, const std::string& backend, const Program& program);

// Makes Inductor generate Triton kernels, in forms that are drawn anew.
void draw_triton_settings(CompileOptions& options, Rng& rng);

// A valid case that differs from its valid parent by a few edits, and has the same backend.
Case mutate_case(const Case& parent, std::uint64_t seed, const Usage* usage = nullptr, const Aim* aim = nullptr);

}  // namespace stalemate
