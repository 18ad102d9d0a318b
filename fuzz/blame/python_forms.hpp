// Other forms that a bug in general Python may take. Each is the minimal case with one of its needs exchanged for
// another.
#pragma once

#include <vector>

#include "corpus/ir/case.hpp"
#include "corpus/ir/cause.hpp"

namespace stalemate {

struct OtherForm {
  Need need;
  Case subject;
};

// If the need is a protocol, the forms with each other protocol.
std::vector<OtherForm> with_other_protocols(const Case& subject, const Need& need);

// If the need is a row, the forms with each other row that shares the part of its name before the dot.
std::vector<OtherForm> with_related_rows(const Case& subject, const Need& need);

// If the need is the only row that reads an object of the setup, the forms with each other row that can read it. Those
// most like the need come first.
std::vector<OtherForm> with_other_readers(const Case& subject, const Need& need);

}  // namespace stalemate
