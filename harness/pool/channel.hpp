// The pool's end of a socket to one process of the worker.
#pragma once

#include <optional>
#include <utility>

#include "harness/os/descriptor.hpp"
#include "harness/pool/protocol.hpp"

namespace stalemate {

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
