// Case format 1, in which each form of statement had a tag and fields of its own.
#pragma once

#include "corpus/storage/json.hpp"

namespace stalemate {

// Rewrites a case's statements as format 2 has them, and leaves the rest alone. Throws InputError, with the place and
// the cause, for a statement that is not of format 1.
void migrate_format_1(Json& subject);

}  // namespace stalemate
