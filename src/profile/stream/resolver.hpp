// From an address in a process at a time to its binary and its frames.
#pragma once

#include <cstdint>
#include <memory_resource>
#include <span>
#include <unordered_map>
#include <vector>

#include "profile/symbols/binaries.hpp"

namespace pmukit::profile {

inline constexpr std::string_view kTruncated = "[truncated]";

enum class FrameId : std::uint32_t {};

/// A function, or a line of one.
struct Frame {
  NameId symbol{};
  NameId path{};    // Of its binary.
  NameId source{};  // "path:line"
  bool in_kernel = false;
  bool inlined = false;
};

/// Distinct frames, and the names of these and of threads. Several streams may share them.
class Frames {
 public:
  Names names;

  FrameId add(Frame frame);
  const Frame& operator[](FrameId id) const { return frames_[id]; }
  [[nodiscard]] FrameId end_id() const { return frames_.end_id(); }

  [[nodiscard]] std::string_view symbol(FrameId id) const { return names[frames_[id].symbol]; }
  [[nodiscard]] std::string_view source(FrameId id) const { return names[frames_[id].source]; }
  [[nodiscard]] std::string_view path(FrameId id) const { return names[frames_[id].path]; }
  /// The name of its binary, without the folder.
  [[nodiscard]] std::string_view dso(FrameId id) const { return path(id).substr(path(id).rfind('/') + 1); }

 private:
  Table<FrameId, Frame> frames_;
  Sequences<FrameId, NameId> ids_;
};

/// An instruction of a binary. Each has one Location, which lives as long as the resolver.
struct Location {
  Binary* binary = nullptr;
  const Symbol* symbol = nullptr;   // Null if the code has none.
  std::uint64_t address = 0;        // As the binary's symbols count.
  std::span<const FrameId> frames;  // What was inlined there, innermost first, and then the symbol.
};

/// A location, with what most consumers want of it, which saves them a cache miss for each frame of each
/// sample.
struct Resolved {
  const Location* location = nullptr;
  FrameId innermost{};
  bool has_inlines = false;
  bool has_symbol = false;

  static Resolved of(const Location& location) {
    return {&location, location.frames[0], location.frames.size() > 1, location.symbol != nullptr};
  }
};

struct Naming {
  bool lines = false;  // Tell the lines of a function apart.
  bool demangle = true;
  bool inlines = true;  // Inlined functions are frames.
};

class Resolver {
 public:
  Resolver(Binaries& binaries, Frames& frames, Naming naming)
      : binaries_(binaries), frames_(frames), naming_(naming) {}

  /// Good until the next call.
  [[gnu::always_inline]] const Resolved& locate(AddressSpace& space, std::uint64_t address,
                                                std::uint64_t time) {
    const std::uint64_t mixed = (address + (std::uint64_t{space.pid()} << 20)) * 0x9e3779b97f4a7c15;
    Recent& recent = recent_[mixed >> (64 - kRecentBits)];
    if (recent.address != address || recent.space != &space || !recent.valid.holds(time)) [[unlikely]] {
      recent = {address, &space};
      recent.resolved = Resolved::of(look_up(space, address, time, recent.valid));
    }
    return recent.resolved;
  }

  /// Call when mappings or symbols have been added since the last `locate`.
  void forget_recent() { std::ranges::fill(recent_, Recent()); }

  /// For code that isn't the host's: a guest's or a hypervisor's.
  const Resolved& foreign() { return foreign_code_ = Resolved::of(intern({&foreign_}, false)); }
  /// The made-up root of stacks that lack their own.
  Resolved truncated() { return Resolved::of(intern({&truncated_}, false)); }

 private:
  struct Recent {
    std::uint64_t address = 0;
    const AddressSpace* space = nullptr;
    Interval valid;
    Resolved resolved;
  };
  static constexpr unsigned kRecentBits = 15;
  /// A symbol, or a binary for code that has none; and an address.
  using Key = std::pair<const void*, std::uint64_t>;
  struct KeyHash {
    std::size_t operator()(Key key) const noexcept {
      return std::hash<const void*>()(key.first) + key.second;
    }
  };

  const Location& look_up(AddressSpace& space, std::uint64_t address, std::uint64_t time, Interval& valid);
  const Location& intern(Location location, bool in_kernel);
  FrameId function_named(std::string_view name, const Binary& binary, bool in_kernel, bool inlined);

  Binaries& binaries_;
  Frames& frames_;
  Naming naming_;
  Binary foreign_{"[guest or hypervisor]"};
  Resolved foreign_code_;
  Binary truncated_{std::string(kUnknown), kTruncated};
  std::pmr::monotonic_buffer_resource arena_;
  std::pmr::unordered_map<Key, Location, KeyHash> locations_{&arena_};
  std::pmr::unordered_map<Key, FrameId, KeyHash> functions_{
      &arena_};  // By where the name is, and the binary.
  std::vector<Recent> recent_ = std::vector<Recent>(std::size_t{1} << kRecentBits);
};

}  // namespace pmukit::profile
