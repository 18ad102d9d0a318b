// Moves emitted Python to another device. The emitter writes for the CPU, and a stored case names no device.
#pragma once

#include <string>
#include <string_view>

#include "harness/emitter/script.hpp"

namespace stalemate {

// Whether it has the form of "cuda" or "cuda:1", and so can stand in Python text.
bool is_device_name(std::string_view device);

// Gives every factory the device, moves every layer to it, and makes autocast, the default device and the generator
// that is watched those of its type. A default device would do much of that, but it is a torch function mode, under
// which the compiler does not take the ways that it takes for most users.
std::string on_device(std::string python, std::string_view device);
Script on_device(Script script, std::string_view device);

}  // namespace stalemate
