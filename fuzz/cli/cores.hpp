// The default of --jobs.
#pragma once

namespace stalemate {

// The cores that this process may use, which under a scheduler are fewer than the machine's. At most one counts for
// each 2 GB of memory.
int available_cores();

}  // namespace stalemate
