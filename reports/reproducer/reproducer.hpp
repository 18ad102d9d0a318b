// repro.py: a script that needs only torch and the user's own files. It exits 1, after a line that starts with
// DIVERGES, while the bug is there, 0 once it has gone, and 2 if it fails in another way or nothing was compiled.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "corpus/ir/case.hpp"
#include "harness/target.hpp"
#include "oracles/verdict.hpp"

namespace stalemate {

struct ReproducerOptions {
  std::vector<std::filesystem::path> imports;  // The files that --import loaded.
  bool needs_vector_code = false;  // It must make Inductor vectorise, even on a build whose probe fails unaided.
  std::string device = "cpu";
  std::filesystem::path model;   // Where the file that the case names is. Empty: in the script's working folder.
  std::filesystem::path folder;  // The working folder that those files expect. Empty: any.
};

// With the absolute paths of the target's files.
ReproducerOptions reproducer_options(const Case& subject, const Target& target);

std::string write_reproducer(const Case& subject, const Divergence& divergence, const ReproducerOptions& options = {});

// The same for a case that agrees. It checks every call's results and arguments, and the gradients at the end.
std::string write_comparison(const Case& subject, const ReproducerOptions& options = {});

// A script that runs the whole history on both sides and prints what each call returns, for a case with no verdict.
std::string write_listing(const Case& subject, std::string_view device = "cpu");

}  // namespace stalemate
