#include "harness/backends.hpp"

#include <algorithm>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "corpus/errors.hpp"

namespace stalemate {

bool has_backend(const TargetInfo& target, const std::string& backend) {
  return std::ranges::contains(target.backends, backend);
}

void require_backend(const TargetInfo& target, const std::string& backend) {
  if (has_backend(target, backend)) return;
  throw TargetError(fmt::format("PyTorch {} has no backend {:?}. Register it with --import FILE.py, or choose from: {}",
                                target.torch_version, backend, fmt::join(target.backends, ", ")));
}

}  // namespace stalemate
