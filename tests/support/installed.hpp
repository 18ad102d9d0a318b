// What an installed Stalemate must be able to do.
#pragma once

#include <filesystem>

namespace stalemate {

// Fails the test if `prefix`/bin/stalemate would load a library from anywhere but `prefix` and the system.
void expect_self_contained(const std::filesystem::path& prefix);

// It has the licence of each library that it holds.
void expect_licenses(const std::filesystem::path& prefix);

// Fails the test unless it runs a short campaign on an interpreter that it is given, in an empty environment.
void expect_to_fuzz(const std::filesystem::path& prefix);

// Unpacks an archive into `folder`, and returns the one folder that it held.
std::filesystem::path unpack(const std::filesystem::path& archive, const std::filesystem::path& folder);

}  // namespace stalemate
