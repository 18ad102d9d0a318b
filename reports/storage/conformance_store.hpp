// What `conform` leaves in its folder.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "reports/text/comparison.hpp"
#include "reports/text/conformance.hpp"

namespace stalemate {

inline constexpr int kConformanceFormat = 1;
inline constexpr std::string_view kConformanceFile = "conformance.json";
inline constexpr std::string_view kFailingCases = "cases";

// The counts and the run, on one line: what --json prints.
std::string conformance_line(const Conformance& conformance);

// The same, and then `results` with one cell to a line, so that two runs can be compared with diff.
std::string conformance_document(const Conformance& conformance);

// The path, or else the conformance.json in that folder.
std::filesystem::path conformance_file_at(const std::filesystem::path& path);

// From either. Throws InputError, with the file, the place and the cause.
Conformance load_conformance(const std::filesystem::path& path);

// One self-contained page.
std::string comparison_page(const Conformance& first, const Conformance& second, const Comparison& comparison);

// Writes report.html, and returns its path.
std::filesystem::path save_conformance_page(const std::filesystem::path& folder, const Conformance& conformance);

// Writes conformance.json, junit.xml and report.html.
void save_conformance(const std::filesystem::path& folder, const Conformance& conformance);

}  // namespace stalemate
