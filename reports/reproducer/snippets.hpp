// The Python of reports/reproducer/python/, which is built into the binary.
#pragma once

#include <string>
#include <string_view>

#include "corpus/storage/embedded.hpp"
#include "harness/emitter/snippets.hpp"

namespace stalemate {

inline std::string snippet(std::string_view name, const SnippetValues& values = {}) {
  return cut_snippet(text_of_file(reproducer_files(), "snippets.py"), name, values);
}

}  // namespace stalemate
