// Takes out of a finding whatever would identify the machine or its user, so that it can be published.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "reports/finding.hpp"

namespace stalemate {

struct Identity {
  std::vector<std::string> users;
  std::vector<std::string> hosts;
  std::vector<std::string> folders;  // Absolute. Knowing them lets a path be followed across the spaces in it.
};

// This process's user, host, and home, cache and working folders.
Identity local_identity();

// Scrubbing what has been scrubbed changes nothing.
class Scrubber {
 public:
  explicit Scrubber(Identity identity = local_identity());

  // An absolute path becomes the part of it inside a Python package, or else its file's name, or else <path>. Names
  // become <user> and <host>. Lines of source that PyTorch quotes are dropped. The result is printable: see
  // reports/text/escaping.hpp.
  [[nodiscard]] std::string text(std::string_view text) const;

  // Python has to go on working, so only its comments and strings change, and only for the identity's names and
  // folders. A file that a reproducer loads keeps just its name, and none of its text is shown.
  [[nodiscard]] std::string python(std::string_view code) const;

  // Every field that can hold the target's words.
  [[nodiscard]] Finding finding(Finding finding) const;

  [[nodiscard]] TargetInfo target(TargetInfo info) const;

 private:
  enum class Paths : bool { own, all };
  [[nodiscard]] std::string python_text(std::string_view text) const;
  [[nodiscard]] std::string format_string(std::string_view literal) const;
  [[nodiscard]] std::string without_paths(std::string_view text, Paths which) const;
  [[nodiscard]] std::string without_names(std::string text) const;
  [[nodiscard]] std::size_t own_folder_length(std::string_view path) const;

  Identity identity_;
};

}  // namespace stalemate
