// PyTorch's version numbers, and what a stored case expects on each version.
#pragma once

#include <array>
#include <compare>
#include <string>
#include <string_view>
#include <vector>

#include "corpus/ir/case.hpp"

namespace stalemate {

// The kinds of divergence that a case can expect, in the order of Kind in oracles/verdict.hpp.
inline constexpr auto kKindNames = std::to_array<std::string_view>(
    {"structure", "dtype", "shape", "device", "requires-grad", "value", "gradient", "mutation", "aliasing",
     "state-leak", "exception", "crash", "hang", "strides", "missed-error"});

// Whether the text is numbers and dots alone, as "2.14" and "2.14.1" are.
bool is_release(std::string_view text);

// Compares the leading numbers, with a missing one as 0. So "2.14.1+cpu" is 2.14.1, and the nightly "2.15.0.dev2026"
// and the source build "2.15.0a0+git1a2b" count as the release that they lead to.
std::strong_ordering compare_versions(std::string_view left, std::string_view right);

// The first expectation that covers this version. Null if there is none, and then the case should agree.
const Expectation* expectation_for(const Case& subject, std::string_view version);

// What a case did on one version.
struct Measurement {
  std::string version;
  std::string diverges;  // Empty: the two sides agreed.
};

// Versions that follow one another and diverge alike make one range, which is open where it reaches the oldest or the
// newest of them. Throws InputError if two builds of one release differ, since no range can tell them apart.
std::vector<Expectation> expectations_from(std::vector<Measurement> measurements);

}  // namespace stalemate
