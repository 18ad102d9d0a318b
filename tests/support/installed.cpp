#include "tests/support/installed.hpp"

#include <ranges>
#include <string_view>

#include <gtest/gtest.h>
#include <nlohmann/json.hpp>

#include "corpus/storage/files.hpp"
#include "harness/os/folders.hpp"
#include "harness/pool/provision.hpp"
#include "tests/support/binary.hpp"

namespace stalemate {
namespace fs = std::filesystem;

void expect_self_contained(const fs::path& prefix) {
  const std::string binary = prefix / "bin/stalemate";
  EXPECT_TRUE(run_program({"env", "-i", binary, "--version"}).out.starts_with("stalemate "));

  // The loader then lists each library as "name => path (address)", and runs nothing.
  const Completed trace = run_program({"env", "-i", "LD_TRACE_LOADED_OBJECTS=1", binary});
  int own_libraries = 0;
  for (const auto part : std::views::split(trace.out, '\n')) {
    const std::string_view line(part);
    if (line.contains("=> " + fs::canonical(prefix).string())) {
      ++own_libraries;
    } else if (line.contains("=>")) {
      EXPECT_TRUE(line.contains("=> /lib") || line.contains("=> /usr/lib")) << line;
      EXPECT_FALSE(line.contains("libstdc++")) << line;
    }
  }
  EXPECT_GT(own_libraries, 0) << trace.out << trace.err;

  // Nor may it look in the toolchain first for those of the system.
  const Completed search = run_program({"env", "-i", "LD_DEBUG=libs", binary, "--version"});
  EXPECT_TRUE(search.err.contains("search path=")) << search.err;
  EXPECT_FALSE(search.err.contains("/envs/toolchain-")) << search.err;
}

void expect_licenses(const fs::path& prefix) {
  const fs::path licenses = prefix / "share/doc/stalemate/licenses";
  const std::vector<std::pair<const char*, const char*>> phrases = {{"boost", "Boost Software License"},
                                                                    {"cli11", "Redistributions in binary form"},
                                                                    {"fmt", "Permission is hereby granted"},
                                                                    {"gcc", "GCC RUNTIME LIBRARY EXCEPTION"},
                                                                    {"gcc", "Version 3, 29 June 2007"},
                                                                    {"libfuzzer", "LLVM Exceptions"},
                                                                    {"magic_enum", "Permission is hereby granted"},
                                                                    {"nlohmann_json", "Permission is hereby granted"},
                                                                    {"rapidcheck", "Redistributions in binary form"}};
  for (const auto& [library, phrase] : phrases) {
    std::string texts;
    for (const fs::path& file : entries_of(licenses / library)) texts += read_file(file);
    EXPECT_TRUE(texts.contains(phrase)) << library << ": " << phrase;
  }

  // A library that is newly bundled needs a line in cmake/Licenses.cmake.
  for (const fs::path& file : entries_of(prefix / "lib/stalemate")) {
    const std::string name = file.filename();
    const std::string library = name.substr(3, name.find('.') - 3);
    EXPECT_TRUE(fs::exists(licenses / (library == "stdc++" || library == "gcc_s" ? "gcc" : library))) << name;
  }
}

void expect_to_fuzz(const fs::path& prefix) {
  const ScratchFolder folder;
  const Completed run =
      run_program({"env", "-i", "-C", folder.path(), "PATH=/usr/bin:/bin", "STALEMATE_CACHE=" + cache_folder().string(),
                   prefix / "bin/stalemate", "fuzz", "--python", provision_torch(kNewestTorch), "--backend", "eager",
                   "--cases", "2", "--seed", "1", "--jobs", "1", "--json"});
  ASSERT_EQ(run.exit_code, 0) << run.err;
  EXPECT_GT(nlohmann::json::parse(run.last_line())["calls_compared"], 0);
  EXPECT_TRUE(fs::exists(folder / "stalemate-out/report.html"));
}

fs::path unpack(const fs::path& archive, const fs::path& folder) {
  fs::create_directories(folder);
  const Completed run = run_program({"tar", "-xzf", archive, "-C", folder});
  EXPECT_EQ(run.exit_code, 0) << run.err;
  return fs::is_empty(folder) ? folder : fs::directory_iterator(folder)->path();
}

}  // namespace stalemate
