#include "corpus/storage/files.hpp"

#include <atomic>
#include <cerrno>
#include <cstdlib>
#include <fstream>
#include <iterator>
#include <system_error>

#include <fmt/format.h>
#include <unistd.h>

#include "corpus/errors.hpp"

namespace stalemate {
namespace fs = std::filesystem;
namespace {

[[noreturn]] void fail(std::string_view action, const fs::path& file, const std::error_code& cause) {
  throw InputError(fmt::format("cannot {} {}: {}", action, file.string(), cause.message()));
}

std::error_code last_error() { return {errno, std::generic_category()}; }

fs::path from_environment(const char* variable) {
  const char* value = std::getenv(variable);
  return value == nullptr ? fs::path() : fs::path(value);
}

}  // namespace

std::string read_file(const fs::path& file) {
  std::error_code ignored;
  if (fs::is_directory(file, ignored)) fail("read", file, std::make_error_code(std::errc::is_a_directory));
  std::ifstream stream(file, std::ios::binary);
  if (!stream) fail("read", file, last_error());
  return {std::istreambuf_iterator<char>(stream), std::istreambuf_iterator<char>()};
}

void write_file(const fs::path& file, std::string_view text) {
  static std::atomic<unsigned> drafts = 0;
  std::error_code error;
  if (file.has_parent_path()) fs::create_directories(file.parent_path(), error);
  if (error) fail("create", file.parent_path(), error);

  const fs::path draft = file.parent_path() / fmt::format(".stalemate-draft-{}-{}", getpid(), drafts++);
  std::ofstream stream(draft, std::ios::binary);
  stream << text;
  stream.close();
  if (stream) {
    fs::rename(draft, file, error);
  } else {
    error = last_error();
  }
  if (error) {
    std::error_code ignored;
    fs::remove(draft, ignored);
    fail("write", file, error);
  }
}

fs::path cache_folder() {
  if (const fs::path own = from_environment("STALEMATE_CACHE"); !own.empty()) return fs::absolute(own);
  if (const fs::path base = from_environment("XDG_CACHE_HOME"); !base.empty()) return base / "stalemate";
  if (const fs::path home = from_environment("HOME"); !home.empty()) return home / ".cache" / "stalemate";
  throw InputError("cannot find a cache folder: set STALEMATE_CACHE or HOME");
}

}  // namespace stalemate
