// Runs a reproducer as its reader would: in a new interpreter, with none of the harness's preloads, hooks or settings.
#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <span>
#include <string>

namespace stalemate {

struct BareRun {
  bool diverges = false;  // It exited 1, after a line that starts with DIVERGES.
  bool agrees = false;    // It exited 0.
  double cpu_s = 0;       // Children included.
};

// Inductor's probes for vector instructions take longer than all the rest of a reproducer. `vectorizes` gives their
// answer where it is known. The script can import what lies beside the `models`, or in the working folder, and
// does not inherit the `hidden` environment variables.
//
// Ends the script and its children once `give_up` returns true, which is asked several times a second. They also end
// if this program does.
BareRun run_bare(const std::filesystem::path& python, const std::string& script, const std::function<bool()>& give_up,
                 std::optional<bool> vectorizes = std::nullopt, std::span<const std::filesystem::path> models = {},
                 std::span<const std::string> hidden = {});

}  // namespace stalemate
