// Files that the build copies into the binary, so that it runs without the checkout.
#pragma once

#include <algorithm>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace stalemate {

struct EmbeddedFile {
  std::string_view name;  // Without its folder.
  std::string_view text;
};

std::vector<EmbeddedFile> regression_files();  // corpus/regressions/*.json
std::vector<EmbeddedFile> python_row_files();  // corpus/python/rows/*.rows
std::vector<EmbeddedFile> transform_files();   // corpus/calls/*.py
std::vector<EmbeddedFile> worker_files();      // harness/worker/*.py
std::vector<EmbeddedFile> emitter_files();     // harness/emitter/*.py
std::vector<EmbeddedFile> page_files();        // reports/page/assets/*
std::vector<EmbeddedFile> reproducer_files();  // reports/reproducer/python/*.py
std::vector<EmbeddedFile> blame_files();       // fuzz/blame/*.py
std::vector<EmbeddedFile> self_test_files();   // fuzz/cli/*.py

inline std::string_view text_of_file(const std::vector<EmbeddedFile>& files, std::string_view name) {
  const auto file = std::ranges::find(files, name, &EmbeddedFile::name);
  if (file == files.end()) throw std::logic_error(std::string(name) + " was not built in");
  return file->text;
}

}  // namespace stalemate
