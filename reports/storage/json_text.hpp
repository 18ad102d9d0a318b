// JSON as text. It is slow to compile: include it in source files only.
#pragma once

#include <filesystem>
#include <string>

#include <boost/algorithm/string/replace.hpp>
#include <fmt/format.h>

#include "corpus/errors.hpp"
#include "corpus/storage/files.hpp"
#include "corpus/storage/json.hpp"

namespace stalemate {

// A file's name or a target's message need not be UTF-8. Bytes that are not become U+FFFD, here and below.
inline std::string json_on_one_line(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

inline std::string json_for_file(const Json& json) {
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

// With no "<", so that it cannot end the script element that holds it.
inline std::string json_for_page(const Json& json) {
  return boost::replace_all_copy(json_on_one_line(json), "<", "\\u003c");
}

// What `parse` makes of the file's text. Throws InputError, with the file and the cause.
template <class Parse>
auto parse_json_file(const std::filesystem::path& file, const Parse& parse) {
  const std::string text = read_file(file);
  try {
    return parse(text);
  } catch (const Json::exception& error) {
    throw InputError(fmt::format("{}: not valid JSON: {}", file.string(), error.what()));
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}: {}", file.string(), error.what()));
  }
}

}  // namespace stalemate
