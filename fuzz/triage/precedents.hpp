// The known issues of one version of PyTorch, as far as a suspect can be seen to match them before it is reduced.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "fuzz/triage/casebook.hpp"

namespace stalemate {

class Precedents {
 public:
  Precedents() = default;
  Precedents(std::span<const Case> witnesses, std::string_view torch_version);

  // Whether the suspect has all that some known issue's signature names. That is a guess, and never dismisses it.
  [[nodiscard]] bool cover(const Description& description) const;

 private:
  std::vector<Finding> findings_;  // With only what a signature says.
};

}  // namespace stalemate
