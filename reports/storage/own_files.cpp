#include "reports/storage/own_files.hpp"

#include <algorithm>
#include <array>
#include <cerrno>
#include <fstream>
#include <system_error>
#include <utility>

#include <boost/crc.hpp>
#include <fmt/format.h>

#include "corpus/errors.hpp"
#include "corpus/storage/files.hpp"
#include "harness/os/folders.hpp"

namespace stalemate {
namespace fs = std::filesystem;
namespace {

// Reports can be made again from the data beside them, and are often copied without their folder's hidden files. So
// they are also known by how they begin, and by words that soon follow.
constexpr auto kReportOpenings = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"<!doctype html>\n", "<title>Stalemate report</title>\n<style>"},
    {"<!doctype html>\n", "<title>Stalemate conformance</title>\n<style>"},
    {"<!doctype html>\n", "<title>Stalemate comparison</title>\n<style>"},
    {"<?xml ", "<testsuites>\n  <testsuite name=\"replay\" tests="},
    {"<?xml ", "<testsuites>\n  <testsuite name=\"conform\" tests="},
    {"{\n  \"format\": ", "\n  \"sections\": {"},
});
constexpr std::size_t kOpeningLength = 1000;

bool is_report(std::string_view text) {
  return std::ranges::any_of(kReportOpenings, [&](const auto& opening) {
    return text.starts_with(opening.first) && text.substr(0, kOpeningLength).contains(opening.second);
  });
}

fs::path record_for(const fs::path& file) { return file.parent_path() / ".stalemate-written"; }

// A line of the record is a checksum and then this.
std::string entry_ending(const fs::path& file) { return fmt::format(" {}\n", file.filename().string()); }

enum class Recorded : std::uint8_t { never, as_it_is, otherwise };

Recorded look_up(const fs::path& file, std::string_view text) {
  const std::string record = is_there(record_for(file)) ? read_file(record_for(file)) : "";
  if (record.contains(checksum_of(text) + entry_ending(file))) return Recorded::as_it_is;
  return record.contains(entry_ending(file)) ? Recorded::otherwise : Recorded::never;
}

// The record only grows, and does so before the file changes, so neither a kill nor a second writer can disown a file.
void add_to_record(const fs::path& file, std::string_view text) {
  if (look_up(file, text) == Recorded::as_it_is) return;
  std::error_code ignored;
  fs::create_directories(file.parent_path(), ignored);
  std::ofstream record(record_for(file), std::ios::app);
  record << checksum_of(text) + entry_ending(file) << std::flush;
  if (!record) {
    throw InputError(fmt::format("cannot write {}: {}", file.string(), std::generic_category().message(errno)));
  }
}

}  // namespace

std::string checksum_of(std::string_view text) {
  boost::crc_32_type checksum;
  checksum.process_bytes(text.data(), text.size());
  return fmt::format("{:08x}", checksum.checksum());
}

bool may_replace(const fs::path& file) {
  std::error_code ignored;
  const fs::file_status status = fs::symlink_status(file, ignored);
  if (!fs::exists(status)) return true;
  if (!fs::is_regular_file(status)) return false;
  const std::string text = read_file(file);
  const Recorded recorded = look_up(file, text);
  return text.empty() || recorded == Recorded::as_it_is || (recorded == Recorded::never && is_report(text));
}

void require_replaceable(const fs::path& file, std::string_view option) {
  if (file.empty() || may_replace(file)) return;
  throw InputError(fmt::format("{} exists and is not as Stalemate wrote it, so it would be lost: choose another {}",
                               file.string(), option));
}

fs::path own_place(const fs::path& file) {
  fs::path place = file;
  for (int number = 1; !may_replace(place); ++number) {
    place.replace_filename(fmt::format("{}.new{}{}", file.stem().string(), number == 1 ? "" : std::to_string(number),
                                       file.extension().string()));
  }
  return place;
}

fs::path write_own(const fs::path& file, std::string_view text) {
  const bool is_unchanged = is_there(file) && fs::is_regular_file(file) && read_file(file) == text;
  fs::path place = is_unchanged ? file : own_place(file);
  add_to_record(place, text);
  write_file(place, text);
  return place;
}

fs::path latest_version(const fs::path& file) {
  const fs::path place = own_place(file);
  return is_there(place) ? place : file;
}

void write_named(const fs::path& file, std::string_view text, std::string_view option) {
  require_replaceable(file, option);
  if (is_there(record_for(file))) add_to_record(file, text);
  write_file(file, text);
}

void remove_own(const fs::path& file) {
  if (may_replace(file)) discard(file);
}

}  // namespace stalemate
