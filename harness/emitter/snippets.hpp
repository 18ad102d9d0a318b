// Cuts named pieces out of Python files that are built into the binary.
#pragma once

#include <map>
#include <string>
#include <string_view>

namespace stalemate {

using SnippetValues = std::map<std::string_view, std::string>;

// The part of `file` under "# snippet: NAME", with each key replaced by its value. A value of several lines keeps its
// key's indentation, and is never searched for other keys.
std::string cut_snippet(std::string_view file, std::string_view name, const SnippetValues& values);

// From harness/emitter/snippets.py.
std::string emitter_snippet(std::string_view name, const SnippetValues& values = {});

}  // namespace stalemate
