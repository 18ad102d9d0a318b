#include "harness/pool/channel.hpp"

#include <array>
#include <cerrno>
#include <cstring>
#include <string>

#include <sys/socket.h>

namespace stalemate {
namespace {

constexpr std::size_t kReadBytes = std::size_t{64} << 10U;

ssize_t send_some(int socket, iovec bytes, int attached) {
  msghdr message{.msg_iov = &bytes, .msg_iovlen = 1};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof attached)> control{};
  if (attached >= 0) {
    message.msg_control = control.data();
    message.msg_controllen = control.size();
    cmsghdr* header = CMSG_FIRSTHDR(&message);
    header->cmsg_len = CMSG_LEN(sizeof attached);
    header->cmsg_level = SOL_SOCKET;
    header->cmsg_type = SCM_RIGHTS;
    std::memcpy(CMSG_DATA(header), &attached, sizeof attached);
  }
  return sendmsg(socket, &message, MSG_NOSIGNAL);
}

}  // namespace

void Channel::send(const protocol::Request& request, const Descriptor& attached) {
  std::string frame = protocol::encode(request);
  for (std::size_t sent = 0; sent < frame.size();) {
    const iovec rest{.iov_base = &frame[sent], .iov_len = frame.size() - sent};
    const ssize_t count = send_some(socket_.number(), rest, sent == 0 ? attached.number() : -1);
    if (count >= 0) {
      sent += static_cast<std::size_t>(count);
    } else if (errno != EINTR) {
      return;
    }
  }
}

std::optional<protocol::Report> Channel::receive() {
  thread_local std::array<char, kReadBytes> bytes{};
  while (true) {
    if (auto report = decoder_.next()) return report;
    if (!is_open()) return std::nullopt;
    const ssize_t count = recv(socket_.number(), bytes.data(), bytes.size(), MSG_DONTWAIT);
    if (count > 0) {
      decoder_.feed({bytes.data(), static_cast<std::size_t>(count)});
    } else if (count < 0 && errno == EAGAIN) {
      return std::nullopt;
    } else if (count == 0 || errno != EINTR) {
      socket_ = {};
    }
  }
}

}  // namespace stalemate
