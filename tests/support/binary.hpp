// Runs the real `stalemate` binary, as a user would.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "harness/os/process.hpp"

namespace stalemate {

// A new, empty folder that is removed with all that it holds.
class ScratchFolder {
 public:
  ScratchFolder();
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder();

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  std::string operator/(std::string_view name) const { return path_ / name; }

 private:
  std::filesystem::path path_;
};

struct Completed {
  int exit_code = 0;  // 128 plus the signal's number, if one ended it.
  std::string out;
  std::string err;

  [[nodiscard]] std::string last_line() const;  // Of standard output: what --json prints.
};

// A run in a process group of its own. It is killed if nobody waits for it.
class StalemateProcess {
 public:
  // Each of `environment` is "NAME=value", and overrides the test's own.
  explicit StalemateProcess(const std::vector<std::string>& arguments,
                            const std::vector<std::string>& environment = {});

  // False if the process ends, or some minutes pass, before standard error shows this text.
  [[nodiscard]] bool await_progress(std::string_view text) const;

  // Signals the whole group, as a terminal does.
  void send(int signal_number) const;

  Completed wait();

 private:
  ScratchFolder streams_;
  mutable Process process_;  // Asking whether it has ended changes nothing that a test can see.
};

std::string stalemate_binary();

Completed run_stalemate(const std::vector<std::string>& arguments, const std::vector<std::string>& environment = {});

// Any other program, in the same way.
Completed run_program(const std::vector<std::string>& words, const std::vector<std::string>& environment = {});

}  // namespace stalemate
