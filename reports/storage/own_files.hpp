// Tells the files that Stalemate wrote from those of the user, so that only its own are replaced or deleted.
//
// A folder's record, .stalemate-written, lists a checksum of each file that was written there. A file is Stalemate's
// own while it has a listed checksum, so one that the user has edited is the user's. Where the record does not name a
// file, only a page, JUnit file or conformance.json that begins exactly as Stalemate's do counts as its own.
//
// Failures throw InputError, with the path and the cause.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace stalemate {

// Eight hexadecimal digits.
std::string checksum_of(std::string_view text);

// Whether writing the file loses nothing of the user's: it is missing, empty or Stalemate's own.
bool may_replace(const std::filesystem::path& file);

// Throws unless the file may be replaced. `option` is the one with which the user can choose another.
void require_replaceable(const std::filesystem::path& file, std::string_view option);

// The file if it may be replaced, or else the first of NAME.new.EXT, NAME.new2.EXT and so on that may.
std::filesystem::path own_place(const std::filesystem::path& file);

// Writes the text at the file's own place, records it, and returns that place.
std::filesystem::path write_own(const std::filesystem::path& file, std::string_view text);

// Where `write_own` has put the text: the file's own place if that exists, or else the file.
std::filesystem::path latest_version(const std::filesystem::path& file);

// For a report whose very name the user has given with `option`. It starts no record in the user's folder.
void write_named(const std::filesystem::path& file, std::string_view text, std::string_view option);

// Deletes the file unless it is the user's.
void remove_own(const std::filesystem::path& file);

}  // namespace stalemate
