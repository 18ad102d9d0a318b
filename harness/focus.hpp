// The lines of the target's Python at which a campaign is aimed. harness/worker/focus_lines.py finds them.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

namespace stalemate {

struct FocusRequest {
  std::vector<std::string> places;  // FILE, FILE:FUNCTION or FILE:FIRST-LAST
  std::vector<std::filesystem::path> patches;

  [[nodiscard]] bool empty() const { return places.empty() && patches.empty(); }
};

// A line's place in the focus is its index among the lines of all the functions.
struct FocusLine {
  std::int64_t number = 0;
  std::string text;    // Empty outside PyTorch.
  bool wanted = true;  // False for a line that only shares its function with a wanted one.
  bool in_warm_up = false;
};

// The lines of a file that run only on import are one function with no name and no lines.
struct FocusedFunction {
  std::string file;  // From "torch/" on, or else with no more than its package.
  std::string name;
  std::vector<FocusLine> lines;

  // What its source suggests, before any case has reached it.
  std::string packages;               // Its path in PyTorch, or else its file's import statements.
  std::vector<std::string> names;     // Its own, and the operators that it is registered for.
  std::vector<std::string> callers;   // The same for those that call it in its file.
  std::vector<std::string> mentions;  // Every identifier in it.
};

}  // namespace stalemate
