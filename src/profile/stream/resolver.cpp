#include "profile/stream/resolver.hpp"

namespace pmukit::profile {

FrameId Frames::add(Frame frame) {
  const FrameId id = ids_.add(0, {frame.symbol, frame.path, frame.source});
  if (id == end_id()) frames_.push_back(frame);
  return id;
}

const Location& Resolver::look_up(AddressSpace& space, std::uint64_t address, std::uint64_t time,
                                  Interval& valid) {
  const Place place = binaries_.locate(space, space.find(address, time, valid), address);
  const Symbol* symbol = place.address ? find_symbol(place.binary->symbols, *place.address) : nullptr;
  return intern({place.binary, symbol, place.address.value_or(0)}, space.pid() == perfdata::kKernelPid);
}

const Location& Resolver::intern(Location location, bool in_kernel) {
  Binary& binary = *location.binary;
  const void* owner = location.symbol != nullptr ? static_cast<const void*>(location.symbol) : &binary;
  const auto [entry, is_new] = locations_.try_emplace({owner, location.address}, location);
  if (!is_new) return entry->second;

  Names& names = frames_.names;
  const auto [function, is_new_function] = functions_.try_emplace(owner);
  if (is_new_function) {
    const std::string_view name = location.symbol != nullptr ? location.symbol->name : binary.nameless;
    function->second =
        frames_.add({names.add(naming_.demangle ? demangle(name) : name), names.add(binary.path),
                     names.add(naming_.lines ? kUnknown : ""), in_kernel});
  }
  FrameId* id = std::pmr::polymorphic_allocator<>(&arena_).new_object<FrameId>(function->second);
  const std::string source = naming_.lines && binary.elf ? binary.elf->source_of(location.address) : "";
  if (!source.empty()) {
    Frame line = frames_[*id];
    line.source = names.add(source);
    *id = frames_.add(line);
  }
  entry->second.frames = {id, 1};
  return entry->second;
}

}  // namespace pmukit::profile
