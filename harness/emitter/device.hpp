// The device for which the emitter writes. A stored case names none.
//
// Each tensor, factory and layer is given the device by name. A default device would do much of that, but it is a torch
// function mode, under which the compiler does not take the ways that it takes for most users.
#pragma once

#include <string>
#include <string_view>

namespace stalemate {

// Whether it has the form of "cuda" or "cuda:1", and so can stand in Python text.
bool is_device_name(std::string_view device);

class Device {
 public:
  Device() = default;  // The CPU, which the Python need not name.
  explicit Device(std::string_view name);

  // The type of device that a variable of the script holds.
  static Device in_variable(std::string_view variable);

  [[nodiscard]] bool is_cpu() const { return name_ == kCpu; }

  // Python expressions for the device, and for the type whose autocast and generator go with it.
  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] const std::string& type() const { return type_; }

  // What follows a factory's other arguments, and what follows a new layer. Both are empty for the CPU.
  [[nodiscard]] std::string keyword() const;
  [[nodiscard]] std::string conversion() const;

  // The Python of a row of one of the tables, which are written for the CPU, as it is for this device.
  [[nodiscard]] std::string of_row(std::string_view python) const;

 private:
  static constexpr std::string_view kCpu = R"("cpu")";

  std::string name_{kCpu};
  std::string type_{kCpu};
};

// Whether PyTorch's operator of this name makes a tensor from no other. The rest follow their operands.
bool is_factory(std::string_view name);

}  // namespace stalemate
