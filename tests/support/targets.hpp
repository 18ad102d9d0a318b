// The real PyTorch builds that tests run against. A test that cannot get one fails.
#pragma once

#include <string_view>

#include "corpus/calls/catalogue.hpp"
#include "harness/pool/pool.hpp"
#include "harness/pool/provision.hpp"

namespace stalemate {

inline constexpr std::string_view kOldTorch = "2.10.0";

// A pool on that version with no imports, started on first use and shared by every test in the executable.
Pool& shared_pool(std::string_view version = kNewestTorch, bool with_triton = false);

// That of the newest version.
const Catalogue& shared_catalogue();

}  // namespace stalemate
