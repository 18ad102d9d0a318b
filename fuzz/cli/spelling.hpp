// Reads the values of options as people really type them.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace stalemate {

// The seconds in "90s", "5min", "1.5 hours", "1h30m" or "1:30:00". A number alone is seconds. Nothing unless it is more
// than zero.
std::optional<double> parse_duration(std::string_view text);

// The names between commas and spaces.
std::vector<std::string> split_list(const std::string& text);

// PyTorch's plain name for "fp16", "torch.half" or "Float16". Anything else comes back in lower case.
std::string plain_dtype(const std::string& word);

// "2.14.1" for "v2.14.1" or "2.14.1+cpu", and "2.14" for "2.14.*".
std::string plain_version(const std::string& word);

}  // namespace stalemate
