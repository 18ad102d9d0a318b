// Runs before the tests, so that a PyTorch which cannot be installed is one clear failure.
#include <cstdio>

#include <fmt/format.h>

#include "corpus/errors.hpp"
#include "tests/support/targets.hpp"

int main() {
  try {
    for (const auto version : {stalemate::kOldTorch, stalemate::kNewestTorch}) stalemate::provision_torch(version);
    stalemate::provision_torch(stalemate::kNewestTorch, /*with_triton=*/true);
  } catch (const stalemate::TargetError& error) {
    fmt::println(stderr, "{}", error.what());
    return 1;
  }
}
