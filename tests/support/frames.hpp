// The worker's side of the protocol, for the tests and the fuzzer of the decoder.
#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <fmt/format.h>

#include "harness/pool/protocol.hpp"

namespace stalemate::protocol {

inline std::string frame(std::string_view json, std::string_view elements = "") {
  std::string bytes;
  for (const std::size_t size : {json.size(), elements.size()}) {
    for (unsigned shift = 0; shift < 32; shift += 8) bytes.push_back(static_cast<char>(size >> shift));
  }
  return fmt::format("{}{}{}", bytes, json, elements);
}

// Feeds the bytes in pieces of this size.
inline std::vector<Report> decode(std::string_view bytes, std::size_t piece = std::string_view::npos) {
  Decoder decoder;
  std::vector<Report> reports;
  for (; !bytes.empty(); bytes.remove_prefix(std::min(piece, bytes.size()))) {
    decoder.feed(bytes.substr(0, piece));
    while (auto report = decoder.next()) reports.push_back(std::move(*report));
  }
  return reports;
}

}  // namespace stalemate::protocol
