// What --json prints as the last line of standard output. The field names are its keys, so they must not change.
#pragma once

#include <cstdint>
#include <string>
#include <variant>
#include <vector>

#include "fuzz/versions/version_matrix.hpp"
#include "harness/target.hpp"
#include "reports/text/check_report.hpp"

namespace stalemate {

// But for `cases` and `unreadable`, each count is a sum over the versions.
struct ReplayLine {
  std::int64_t cases = 0;
  std::int64_t calls_compared = 0;
  std::int64_t diverged = 0;    // Expected or not, minor kinds included.
  std::int64_t unexpected = 0;  // The cases that regressed.
  std::int64_t now_fixed = 0;
  std::int64_t skipped = 0;
  std::int64_t unreadable = 0;
  std::vector<std::string> torch_versions;  // Empty if there was no case to start a target for.
  std::vector<Replayed> results;
  std::vector<Upgrade> upgrades;
};

struct TriedVersion {
  std::string version;
  std::string result;  // "bad", "good" or "skipped"
  std::string detail;
};

struct BisectLine {
  std::optional<std::string> first_bad;
  std::optional<std::string> last_good;
  std::optional<std::string> last_bad;
  std::optional<std::string> first_fixed;
  std::vector<TriedVersion> versions;  // Those that were tried, the oldest first.
};

struct Promoted {
  std::string file;
  std::vector<Expectation> expectations;
};

struct PromoteLine {
  std::vector<Promoted> promoted;
  std::size_t left_out = 0;
};

struct ExportLine {
  std::string file;
  std::size_t tests = 0;
  std::size_t left_out = 0;
};

struct ReduceLine {
  std::string folder;
  std::string signature;
};

struct DoctorLine {
  bool healthy = false;
  bool vectorized = false;
  bool control_agrees = false;
  bool fault_caught = false;
  TargetInfo target;
};

using JsonLine = std::variant<CheckLine, ReplayLine, BisectLine, PromoteLine, ExportLine, ReduceLine, DoctorLine>;

void print_json(const JsonLine& line);

}  // namespace stalemate
