// PyTorch's version numbers, and what a stored case expects on each version.
#pragma once

#include <compare>
#include <string_view>

#include "corpus/case.hpp"

namespace stalemate {

// Whether the text is numbers and dots alone, as "2.14" and "2.14.1" are.
bool is_release(std::string_view text);

// Compares the leading numbers, with a missing one as 0. So "2.14.1+cpu" is 2.14.1, and the nightly "2.15.0.dev2026"
// and the source build "2.15.0a0+git1a2b" count as the release that they lead to.
std::strong_ordering compare_versions(std::string_view left, std::string_view right);

// The first expectation that covers this version. Null if there is none, and then the case should agree.
const Expectation* expectation_for(const Case& subject, std::string_view version);

}  // namespace stalemate
