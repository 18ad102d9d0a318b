// The pool's end of a socket to one process of the worker.
#pragma once

#include <optional>
#include <utility>

#include "harness/protocol.hpp"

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

class Channel {
 public:
  Channel() = default;
  explicit Channel(Descriptor socket) : socket_(std::move(socket)) {}

  // Does nothing if the other end has gone: its exit is reported in another way.
  void send(const protocol::Request& request, const Descriptor& attached = {});

  // The next report that has arrived, without waiting. Throws DecodeError.
  std::optional<protocol::Report> receive();

  // False once `receive` has met the end of the stream.
  [[nodiscard]] bool is_open() const { return socket_.number() >= 0; }
  [[nodiscard]] int descriptor() const { return socket_.number(); }

 private:
  Descriptor socket_;
  protocol::Decoder decoder_;
};

}  // namespace stalemate
