// All that one run of a case shows.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "corpus/ir/program.hpp"

namespace stalemate {

struct TensorData {
  static constexpr std::string_view tag = "tensor";
  std::string dtype;  // Without "torch.". A target may return one that DType lacks.
  std::string device;
  Ints shape;
  Ints strides;
  bool requires_grad = false;
  int storage = 0;  // Equal within one step for tensors that share a storage; 0 for one without elements.
  std::int64_t offset = 0;
  std::string bytes;        // The elements in row-major order, with the conjugate and negative bits resolved.
  std::int64_t sample = 0;  // Unless 0, `bytes` holds just this many, as `sampled` in worker/opening.py picks them.
  std::string before;       // What `bytes` was before the call, if the reference run wrote to this tensor.
};

// Anything else. A tuple, list or dict has its length as `repr`, and its members under paths of their own.
struct PythonData {
  static constexpr std::string_view tag = "python";
  std::string type;
  std::string repr;
  bool opaque = false;  // It may hold values that the worker cannot reach.
};

// The `type` of a general Python value. Its `repr` is the whole of it, in the words of worker/describing.py.
inline constexpr std::string_view kDescribed = "described";

// Says which of a call's results and of the setup's variables are one object.
inline constexpr std::string_view kSharingPath = "result.sharing";

using Leaf = std::variant<TensorData, PythonData>;

struct RaisedError {
  static constexpr std::string_view tag = "raised";
  std::string type;       // Of the innermost cause, where the compiler wrapped one.
  std::string message;    // Cut to a few lines.
  std::string where;      // The frame of PyTorch or a backend at fault, as "_inductor/lowering.py:var_mean", or empty.
  std::string trace;      // The traceback, if a script that hosts a user's model raised outside any step.
  bool declined = false;  // It is one of the target's `unsupported` exceptions.
};

// The counters of the operators that have gone into a Triton kernel begin with this.
inline constexpr std::string_view kTritonOperatorPrefix = "triton_operator.";

// One Call or Backward.
struct StepObservation {
  std::size_t step = 0;  // Its index in the history.
  std::optional<RaisedError> error;
  // By path. The part before the first "." or "[" says what it is:
  //   result, result[1]           what the call returned; missing if it raised
  //   args[0]                     an argument afterwards
  //   state.s0, state.s1.weight   a slot afterwards
  //   grad.args[0], grad.s0       a gradient, after a Backward
  //   knob.default_dtype          a knob afterwards; knob.torch_rng and knob.python_rng are digests of those generators
  // For a user's model, each follows Python's spelling: result.logits, kwargs["mask"], grad.state["model.weight"].
  // worker/opening.py has the parts that Python cannot spell, such as result<.elements>.
  std::map<std::string, Leaf> values;
  bool drew = false;               // The reference run drew from PyTorch's generator in this call.
  bool ran_compiled_code = false;  // At least one graph that the backend had compiled was entered.
  // A user's backend that executes other graphs itself has, by now, handed one back as it was.
  bool fell_back = false;
  std::vector<std::string> triton_kernels;  // The source of the first few that were launched.
  std::vector<std::size_t> focus_lines;  // The places of those that ran since the step before: see harness/focus.hpp.
  // How far PyTorch's counters moved, as "stats.unique_graphs" or "inductor.fxgraph_cache_hit". No zeros.
  std::map<std::string, std::int64_t> counters;
  std::vector<std::string> recompile_reasons;  // The guards that failed.
  // In a case of general Python, the variables whose assignment Dynamo has so far traced into a graph's frame.
  std::vector<std::string> traced;
};

struct Finished {
  static constexpr std::string_view tag = "finished";
};

struct Crashed {
  static constexpr std::string_view tag = "crashed";
  std::string cause;   // "SIGSEGV", or "exit 3".
  std::string output;  // The last lines that the process wrote.
};

struct TimedOut {
  static constexpr std::string_view tag = "timed_out";
};

struct OutOfMemory {
  static constexpr std::string_view tag = "out_of_memory";
};

// An earlier script of the same job ended its process, or the job was cancelled.
struct NotRun {
  static constexpr std::string_view tag = "not_run";
};

// RaisedError: the script raised outside any observed step.
using Ending = std::variant<NotRun, Finished, RaisedError, Crashed, TimedOut, OutOfMemory>;

struct Observation {
  std::vector<StepObservation> steps;
  Ending ending;
  std::optional<std::size_t> unfinished_step;  // The step that was under way when the run ended early.
};

}  // namespace stalemate
