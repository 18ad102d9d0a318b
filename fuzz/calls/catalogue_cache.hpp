// Gets a target's catalogue, which takes about a minute of CPU to read and is then kept in the cache folder.
#pragma once

#include <filesystem>
#include <functional>
#include <string>

#include "corpus/calls/catalogue.hpp"
#include "harness/target.hpp"

namespace stalemate {

// `say` gets a line before a long wait, and one if the catalogue cannot be read. The catalogue is then empty.
Catalogue load_catalogue(const std::filesystem::path& python, const TargetInfo& target,
                         const std::function<void(const std::string&)>& say);

}  // namespace stalemate
