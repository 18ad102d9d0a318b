// Keeps what the harness leaves on disk within bounds. Any number of runs may do so at once, while others are at work.
#pragma once

#include <cstdint>
#include <filesystem>

#include "corpus/storage/files.hpp"
#include "harness/observation.hpp"

namespace stalemate {

// In bytes: $STALEMATE_CACHE_GB, or else 4 GiB. Throws InputError if that variable is no number.
std::uintmax_t cache_cap();

// Removes the least recently used entries of warm/ and reproducers/ until the two fit in `cap` together, and what
// killed reproducers have left. An entry that may be in use stays, even above the cap.
void prune_cache(const std::filesystem::path& cache = cache_folder(), std::uintmax_t cap = cache_cap());

// On a full disk PyTorch's compiler fails where eager does not, which must not pass for a divergence. Both throw
// InputError: the first if the temporary or the cache folder is nearly full, the second if a run met a full disk.
void require_room();
void require_room_was_left(const Observation& observation);

}  // namespace stalemate
