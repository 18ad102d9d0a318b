// The grades of an earlier run, against which a later one is held.
#pragma once

#include <filesystem>
#include <map>
#include <string>

#include "fuzz/conformance/cell.hpp"

namespace stalemate::conformance {

class Baseline {
 public:
  // From a conformance.json, or the folder that holds one. Throws InputError.
  explicit Baseline(const std::filesystem::path& path);

  // Throws InputError if it has none of these cells, since nothing could then get worse.
  void require_overlap(const std::vector<Cell>& cells) const;

  // Throws InputError if it is of another code generator or another type of device, whose failures excuse nothing here.
  void require_same_kernels(const TargetInfo& target) const;

  [[nodiscard]] Change change_of(const GradedCell& now) const;

 private:
  std::filesystem::path file_;
  TargetInfo target_;
  std::map<std::string, GradedCell> grades_;
};

}  // namespace stalemate::conformance
