#include "profile/stream/resolver.hpp"

namespace pmukit::profile {

Id Resolver::add_frame(Frame frame) {
  const Id id = frame_ids_.add({frame.symbol, frame.path, frame.source});
  if (id == profile_.frames.size()) profile_.frames.push_back(frame);
  return id;
}

Id Resolver::add_frame(std::string_view symbol, std::string_view path, std::string_view source,
                       bool in_kernel) {
  Names& names = profile_.names;
  return add_frame({names.add(symbol), names.add(path), names.add(source), in_kernel});
}

Id Resolver::look_up(AddressSpace& space, std::uint64_t address, std::uint64_t time, Interval& valid) {
  const Place place = place_at(space, address, time, valid);
  Binary& binary = *place.binary;
  const std::size_t none = binary.symbols.size();
  const std::size_t index = place.address ? find_symbol(binary.symbols, *place.address).value_or(none) : none;
  binary.frames.resize(none + 1, kNoId);
  Id& function = binary.frames[index];
  if (function == kNoId) {
    const std::string_view name = index != none ? binary.symbols[index].name : binary.nameless;
    function = add_frame(naming_.demangle ? demangle(name) : name, binary.path, naming_.lines ? kUnknown : "",
                         space.pid() == perfdata::kKernelPid);
  }
  if (!naming_.lines || !binary.elf || !place.address) return function;
  const std::string source = binary.elf->source_of(*place.address);
  if (source.empty()) return function;
  Frame line = profile_.frames[function];
  line.source = profile_.names.add(source);
  return add_frame(line);
}

}  // namespace pmukit::profile
