// What `conform` leaves in its folder.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "reports/text/conformance.hpp"

namespace stalemate {

inline constexpr int kConformanceFormat = 1;
inline constexpr std::string_view kConformanceFile = "conformance.json";
inline constexpr std::string_view kFailingCases = "cases";

// The counts and the run, on one line: what --json prints.
std::string conformance_line(const Conformance& conformance);

// The same, and then `results` with one cell to a line, so that two runs can be compared with diff.
std::string conformance_document(const Conformance& conformance);

// Throws InputError, with the file, the place and the cause.
Conformance load_conformance(const std::filesystem::path& file);

// Writes report.html, and returns its path.
std::filesystem::path save_conformance_page(const std::filesystem::path& folder, const Conformance& conformance);

// Writes conformance.json, junit.xml and report.html.
void save_conformance(const std::filesystem::path& folder, const Conformance& conformance);

}  // namespace stalemate
