// Files that the build copies into the binary, so that it runs without the checkout.
#pragma once

#include <string_view>
#include <vector>

namespace stalemate {

struct EmbeddedFile {
  std::string_view name;  // Without its folder.
  std::string_view text;
};

std::vector<EmbeddedFile> regression_files();  // corpus/regressions/*.json
std::vector<EmbeddedFile> worker_files();      // harness/worker/*.py
std::vector<EmbeddedFile> page_files();        // reports/page/assets/*
std::vector<EmbeddedFile> self_test_files();   // fuzz/cli/*.py

}  // namespace stalemate
