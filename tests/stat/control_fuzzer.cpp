#include <cstdint>
#include <cstdlib>

#include "os/launch/control.hpp"

/// What is kept for the next read is a short piece of one line.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  std::string received(reinterpret_cast<const char*>(data), size);
  const auto commands = pmukit::launch::take_commands(received);
  if (commands.size() > size || received.size() > 256 || received.find('\n') != std::string::npos)
    std::abort();
  return 0;
}
