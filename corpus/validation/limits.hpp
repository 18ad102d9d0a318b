// How large a well-formed case may be.
#pragma once

#include <cstddef>
#include <cstdint>

namespace stalemate::validation {

// Each limit is at least ten times what the generator makes, unless it gives another reason.
inline constexpr std::size_t kMaxStatements = 5000;
inline constexpr std::size_t kMaxSteps = 1000;
// Each twin and each restart has the program written out again.
inline constexpr std::size_t kMaxRewrites = 100;
inline constexpr std::size_t kMaxItems = 1000;  // In any other list, a tensor's values aside.
inline constexpr std::size_t kMaxNesting = 16;  // Python itself refuses 20 nested blocks.
// A row of general Python may nest four blocks of its own.
inline constexpr std::size_t kMaxPythonNesting = 4;
inline constexpr std::size_t kMaxRank = 16;
inline constexpr std::int64_t kMaxElements = std::int64_t{1} << 26U;  // 256 MB of float32.
inline constexpr std::int64_t kMaxRepeats = 1000;
inline constexpr std::int64_t kMaxLayerSize = 4096;
inline constexpr std::size_t kMaxWordLength = 100;
inline constexpr std::size_t kMaxTextLength = 1000;

}  // namespace stalemate::validation
