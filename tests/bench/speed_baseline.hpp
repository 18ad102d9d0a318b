// What cases cost without Stalemate's executor: plain PyTorch, vectorising, with warm precompiled headers.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <vector>

#include "corpus/ir/case.hpp"
#include "tests/support/binary.hpp"

namespace stalemate {

enum class Sides : std::uint8_t { compiled_only, eager_and_compiled };

// Each result is the CPU seconds of one case, with its compilers. A case that ended its process has none.
class Baseline {
 public:
  using Costs = std::vector<std::optional<double>>;

  Baseline(std::filesystem::path python, Sides sides);

  // One process runs them all. Its start and its first compilation are not counted, and a restart is only a reset.
  Costs long_lived(std::span<const Case> cases);
  Costs process_each(std::span<const Case> cases);

 private:
  std::filesystem::path write_case(const Case& subject);
  std::filesystem::path write_warm_up(const Case& like);
  // The cost of each case that finished.
  std::vector<double> run(std::span<const std::filesystem::path> cases);

  std::filesystem::path python_;
  Sides sides_;
  ScratchFolder scratch_;
  int cases_written_ = 0;
};

}  // namespace stalemate
