// The Python of reports/reproducer/python/, which is built into the binary.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "corpus/storage/embedded.hpp"

namespace stalemate {

std::vector<EmbeddedFile> reproducer_files();
std::string_view reproducer_file(std::string_view name);

// The part of snippets.py under "# snippet: NAME", with each key replaced by its value. A value of several lines keeps
// its key's indentation, and is never searched for other keys.
std::string snippet(std::string_view name, const std::map<std::string_view, std::string>& values = {});

}  // namespace stalemate
