// From an address in a process at a time to a frame of the profile.
#pragma once

#include <cstdint>
#include <vector>

#include "profile/aggregate/profile.hpp"
#include "profile/symbols/address_space.hpp"
#include "profile/symbols/binaries.hpp"

namespace pmukit::profile {

struct Naming {
  bool lines = false;  // Tell the lines of a function apart.
  bool demangle = true;
};

class Resolver {
 public:
  Resolver(Binaries& binaries, Profile& profile, Naming naming)
      : binaries_(binaries), profile_(profile), naming_(naming) {}

  Id frame_at(AddressSpace& space, std::uint64_t address, std::uint64_t time) {
    const std::uint64_t mixed = (address + (std::uint64_t{space.pid()} << 20)) * 0x9e3779b97f4a7c15;
    Recent& recent = recent_[mixed >> (64 - kRecentBits)];
    if (recent.address != address || recent.space != &space || !recent.valid.holds(time)) [[unlikely]] {
      recent = {address, &space};
      recent.frame = look_up(space, address, time, recent.valid);
    }
    return recent.frame;
  }

  /// The frame for code that isn't the host's: a guest's or a hypervisor's.
  Id foreign_frame() { return add_frame(kUnknown, "[guest or hypervisor]", {}, false); }

  Place place_at(AddressSpace& space, std::uint64_t address, std::uint64_t time, Interval& valid) {
    return binaries_.locate(space, space.find(address, time, valid), address);
  }

 private:
  struct Recent {
    std::uint64_t address = 0;
    const AddressSpace* space = nullptr;
    Interval valid;
    Id frame = 0;
  };
  static constexpr unsigned kRecentBits = 15;

  Id look_up(AddressSpace& space, std::uint64_t address, std::uint64_t time, Interval& valid);
  Id add_frame(std::string_view symbol, std::string_view path, std::string_view source, bool in_kernel);
  Id add_frame(Frame frame);

  Binaries& binaries_;
  Profile& profile_;
  Naming naming_;
  Sequences frame_ids_;
  std::vector<Recent> recent_ = std::vector<Recent>(std::size_t{1} << kRecentBits);
};

}  // namespace pmukit::profile
