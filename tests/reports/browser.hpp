// Looks at a page in a real browser.
#pragma once

#include <filesystem>
#include <string_view>

#include <nlohmann/json.hpp>

namespace stalemate {

// Appends a script of this folder to the page, and returns what it reports. A failure is an object with an "error".
nlohmann::json probe_page(const std::filesystem::path& page, std::string_view probe);

}  // namespace stalemate
