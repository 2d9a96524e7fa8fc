#include "profile/stream/resolver.hpp"

#include "base/format.hpp"

namespace pmukit::profile {

FrameId Frames::add(Frame frame) {
  const FrameId id = ids_.add(frame.inlined ? 1 : 0, {frame.symbol, frame.path, frame.source});
  if (id == end_id()) frames_.push_back(frame);
  return id;
}

const Location& Resolver::look_up(AddressSpace& space, std::uint64_t address, std::uint64_t time,
                                  Interval& valid) {
  const Place place = binaries_.locate(space, space.find(address, time, valid), address);
  const Symbol* symbol = place.address ? place.binary->symbol_at(*place.address, time, valid) : nullptr;
  return intern({place.binary, symbol, place.address.value_or(0)}, space.pid() == perfdata::kKernelPid);
}

FrameId Resolver::function_named(std::string_view name, const Binary& binary, bool in_kernel, bool inlined) {
  const auto [entry, is_new] =
      functions_.try_emplace({name.data(), reinterpret_cast<std::uintptr_t>(&binary)});
  if (is_new) {
    Names& names = frames_.names;
    entry->second = frames_.add({names.add(naming_.demangle ? demangle(name) : name), names.add(binary.path),
                                 names.add(naming_.lines ? kUnknown : ""), in_kernel, inlined});
  }
  return entry->second;
}

const Location& Resolver::intern(Location location, bool in_kernel) {
  const Binary& binary = *location.binary;
  const void* owner = location.symbol != nullptr ? static_cast<const void*>(location.symbol) : &binary;
  const auto [entry, is_new] = locations_.try_emplace({owner, location.address}, location);
  if (!is_new) return entry->second;

  const std::vector<SourceFrame> sources =
      binary.elf && (naming_.inlines || naming_.lines)
          ? binary.elf->source_frames(location.address, naming_.inlines, naming_.lines)
          : std::vector<SourceFrame>(1);
  FrameId* ids = std::pmr::polymorphic_allocator<FrameId>(&arena_).allocate(sources.size());
  const std::string_view own_name = location.symbol != nullptr ? location.symbol->name : binary.nameless;
  for (std::size_t i = 0; i < sources.size(); ++i) {
    const SourceFrame& source = sources[i];
    const bool inlined = source.inlined != nullptr;
    ids[i] = function_named(inlined ? source.inlined : own_name, binary, in_kernel, inlined);
    if (source.file == nullptr) continue;
    Frame line = frames_[ids[i]];
    line.source = frames_.names.add(format("{}:{}", source.file, source.line));
    ids[i] = frames_.add(line);
  }
  entry->second.frames = {ids, sources.size()};
  return entry->second;
}

}  // namespace pmukit::profile
