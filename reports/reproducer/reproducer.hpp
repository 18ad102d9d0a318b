// repro.py: a script that needs only torch. It exits 1, after a line that starts with DIVERGES, while the bug is there.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "corpus/ir/case.hpp"
#include "harness/target.hpp"
#include "oracles/verdict.hpp"

namespace stalemate {

struct ReproducerOptions {
  std::vector<std::string> imports;  // The text of each file that --import loaded.
  bool needs_vector_code = false;    // It must make Inductor vectorise, even on a build whose probe fails unaided.
  std::string device = "cpu";
  std::string model;  // The text of the user's file that the case names. Without it, the script reads that file.
};

// With the text of the target's files.
ReproducerOptions reproducer_options(const Case& subject, const Target& target);

std::string write_reproducer(const Case& subject, const Divergence& divergence, const ReproducerOptions& options = {});

// The same for a case that agrees. It checks every call's results and arguments, and the gradients at the end.
std::string write_comparison(const Case& subject, const ReproducerOptions& options = {});

// A script that runs the whole history on both sides and prints what each call returns, for a case with no verdict.
std::string write_listing(const Case& subject, std::string_view device = "cpu");

}  // namespace stalemate
