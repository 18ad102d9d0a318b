// File descriptors that close themselves.
#pragma once

#include <utility>

namespace stalemate {

// An open file descriptor, or none.
class Descriptor {
 public:
  Descriptor() = default;
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor();

  [[nodiscard]] int number() const { return number_; }  // Negative for none, which `poll` ignores.

 private:
  int number_ = -1;
};

// Two connected sockets, which no program that we start inherits. Throws TargetError if the system has none to give.
std::pair<Descriptor, Descriptor> socket_pair();

}  // namespace stalemate
