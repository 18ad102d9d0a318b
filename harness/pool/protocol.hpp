// What the pool and the worker say to each other.
//
// A frame is two little-endian 32-bit sizes, then that much JSON, then that many bytes of tensor elements. The JSON is
// one message, as corpus/storage/json.hpp writes a variant.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "harness/focus.hpp"
#include "harness/observation.hpp"
#include "harness/target.hpp"

namespace stalemate::protocol {

// The pool's own name for a process that the fork server starts. Unlike a pid, it is never used twice.
using ProcessId = std::uint64_t;

// From the pool to the fork server.

struct Setup {
  static constexpr std::string_view tag = "setup";
  std::vector<std::string> imports;
  std::vector<std::string> models;
  std::string working_folder;  // The user's, in which the imports and the models run.
  std::string backend;         // If the target lacks it, the worker is ready as soon as it can be, to be turned down.
  std::string oldest_torch;
  std::string warm_folder;
  std::string knob_reset;
  std::string knob_probe;
  bool warm_up = true;
  bool warm_inductor = true;
  bool coverage = false;
  std::string device = "cpu";
  int jobs = 1;
  bool control = true;
  bool needs_triton = false;
  bool backend_is_users = false;
  std::vector<std::string> unsupported;
  std::vector<std::string> focus;
  std::vector<std::string> focus_patches;
};

// Comes with the child's end of a socket.
struct Fork {
  static constexpr std::string_view tag = "fork";
  ProcessId id = 0;
  std::string output;  // The file for its standard output and error.
};

struct Spawn {
  static constexpr std::string_view tag = "spawn";
  ProcessId id = 0;
  std::vector<std::string> command;
  std::string output;
};

struct Kill {
  static constexpr std::string_view tag = "kill";
  ProcessId id = 0;
};

// From the pool to a child.

struct RunPart {
  static constexpr std::string_view tag = "run_part";
  std::string source;
  std::string cache_folder;
  bool last = true;  // The child removes the cache folder afterwards.
  bool fast = true;
  bool coverage = false;
};

struct KernelPlace {
  std::string library;
  std::string symbol;
};

struct KernelsBuilt {
  static constexpr std::string_view tag = "kernels_built";
  std::vector<KernelPlace> places;  // In the order of the request.
};

using Request = std::variant<Setup, Fork, Spawn, Kill, RunPart, KernelsBuilt>;

// From the fork server. The first two say how far start-up has come, in case it gets no further.

struct Importing {
  static constexpr std::string_view tag = "importing";
  std::string file;  // Empty once the last one has been loaded.
};

struct WarmingUp {
  static constexpr std::string_view tag = "warming_up";
};

struct Ready {
  static constexpr std::string_view tag = "ready";
  TargetInfo info;
  int pid = 0;
  std::string control_failure;  // See harness/worker/control.py. Empty if the control has passed.
  std::vector<std::string> undone_settings;
  std::vector<FocusedFunction> focus;
  std::vector<std::string> notices;
};

struct Refused {
  static constexpr std::string_view tag = "refused";
  std::string message;
  bool import_failed = false;
};

struct Forked {
  static constexpr std::string_view tag = "forked";
  ProcessId id = 0;
  int pid = 0;
};

struct Exited {
  static constexpr std::string_view tag = "exited";
  ProcessId id = 0;
  int status = 0;  // The exit code, or the signal's number negated.
  double cpu_s = 0;
};

// From a child.

struct StepBegan {
  static constexpr std::string_view tag = "step_began";
  std::size_t step = 0;
};

// The next `size` bytes of the frame's elements belong to the tensor at `path`.
struct Extent {
  std::string path;
  std::size_t size = 0;
  bool before = false;  // They are those that it had before the call, and follow those that it has now.
};

struct StepEnded {
  static constexpr std::string_view tag = "step_ended";
  StepObservation observed;  // Once decoded, each tensor has its bytes, and as many as its shape and dtype call for.
  std::vector<Extent> extents;
};

struct PartEnded {
  static constexpr std::string_view tag = "part_ended";
  std::optional<RaisedError> error;
  bool compiled = false;
  bool reusable = false;  // The child is back in the starting state.
  std::vector<std::uint64_t> lines;
  double cpu_s = 0;  // Since the fork.
};

struct Kernel {
  std::vector<std::string> argtypes;
  std::string source;                // Without the include of Inductor's prefix.
  std::vector<std::string> command;  // With the words "{source}" and "{library}" in place of the two files.
};

struct KernelsWanted {
  static constexpr std::string_view tag = "kernels_wanted";
  std::vector<Kernel> kernels;
};

// The child is making, or waiting for, something that all later runs share, such as a precompiled header.
struct Preparing {
  static constexpr std::string_view tag = "preparing";
  bool under_way = false;
};

struct AllocationFailed {
  static constexpr std::string_view tag = "allocation_failed";
};

// The fast executor cannot go on as stock would.
struct StockNeeded {
  static constexpr std::string_view tag = "stock_needed";
};

using Report = std::variant<Importing, WarmingUp, Ready, Refused, Forked, Exited, StepBegan, StepEnded, PartEnded,
                            KernelsWanted, Preparing, AllocationFailed, StockNeeded>;

std::string encode(const Request& request);

struct DecodeError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// Turns a stream of bytes into reports. It trusts nothing: a miscompiled kernel can overwrite its own process's memory.
class Decoder {
 public:
  void feed(std::string_view bytes);

  // The next report, or nothing until more is fed. After a DecodeError the stream is of no further use.
  std::optional<Report> next();

 private:
  std::string buffer_;
  std::size_t consumed_ = 0;
};

}  // namespace stalemate::protocol
