// One eager call of a user's model, as direct calls, and the ordinary cases that parts of it make.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "fuzz/run/experiments.hpp"

namespace stalemate {

// A module goes by the way to it from the model, or from a global that the model's code reads: "model.blocks.5.act".
struct RecordedCall {
  Statement statement;
  std::string module;                // The innermost that was running, or empty.
  std::string line;                  // The innermost outside PyTorch: "model.py:17".
  std::int64_t backward_passes = 0;  // How many the model itself had begun by then.
};

struct Recording {
  std::vector<RecordedCall> calls;
  std::map<Name, Argument> values;             // What eager had in each variable.
  std::map<std::string, std::string> callers;  // For each module that ran, the one that first called it, or nothing.
};

// How many elements of a floating tensor a recording keeps. They are repeated to fill it, so each count is a prime.
inline constexpr int kSampledValues = 127;
inline constexpr int kRealValues = 65'537;

// Of the last call of a model's case, or of what that does inside one module. Empty if eager does not finish.
Recording record_call(ExperimentRunner& runner, const Case& subject, int most_values, const std::string& within = "");

// Some of a recording's calls, in order. What they read of the others becomes an input.
struct Part {
  std::vector<std::size_t> calls;
  bool apart = false;  // What they read of each other does too.
};

struct PartCase {
  Case subject;
  std::vector<std::size_t> maker_of_result;  // As indices into the recording.
  std::vector<std::size_t> reader_of_argument;
};

// `frame` gives the options and the history, whose calls and backward passes are filled in.
PartCase case_of_part(const Recording& recording, const Part& part, const Case& frame);

// Keeps of a tensor's elements only their order of magnitude, and whether any is negative.
void make_plain(TensorSpec& tensor);

// Stretches of the recording that differ in their operators, with plain data. They can seed a campaign.
std::vector<Case> graphs_of(const Recording& recording);

}  // namespace stalemate
