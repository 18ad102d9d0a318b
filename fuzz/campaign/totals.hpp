// Adds up the figures of campaigns so that each counts once, however often and by whatever way it is merged.
#pragma once

#include <filesystem>
#include <map>
#include <string>

#include "reports/summary.hpp"

namespace stalemate {

// What each campaign ran itself, by its id. A merged folder has them in DIR/merged/.
using Parts = std::map<std::string, Summary>;

// The parts that were merged into the folder, and one for what has run in it since. Throws InputError if one is broken.
Parts parts_of(const std::filesystem::path& campaign, const Summary& summary);

// Of two states of one campaign, the later one stays.
void add_parts(Parts& parts, const Parts& more);

void save_parts(const std::filesystem::path& campaign, const Parts& parts);

// Counts and CPU times add up. The campaigns are taken to have run side by side, so the elapsed time is the longest.
// Figures of findings and of the corpus are the caller's to set, since campaigns overlap in those.
Summary total_of(const Parts& parts);

}  // namespace stalemate
