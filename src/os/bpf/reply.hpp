// The message in which the loader answers.
#pragma once

#include <sys/socket.h>

#include <array>

#include "os/bpf/maps.h"

namespace pmukit::bpf {

struct Reply {
  Reply() {
    cmsghdr* header = CMSG_FIRSTHDR(&message);
    header->cmsg_len = CMSG_LEN(sizeof control.descriptors);
    header->cmsg_level = SOL_SOCKET;
    header->cmsg_type = SCM_RIGHTS;
    control.descriptors.fill(-1);
  }
  Reply(const Reply&) = delete;
  Reply& operator=(const Reply&) = delete;

  int code = 0;  // An errno. With one, there are no descriptors.
  struct alignas(cmsghdr) {
    std::array<char, CMSG_LEN(0)> header;
    std::array<int, kBpfParts> descriptors;
  } control{};
  iovec data{&code, sizeof code};
  msghdr message{
      .msg_iov = &data, .msg_iovlen = 1, .msg_control = &control, .msg_controllen = sizeof control};
};

}  // namespace pmukit::bpf
