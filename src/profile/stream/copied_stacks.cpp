#include "profile/stream/copied_stacks.hpp"

namespace pmukit::profile {

unwind::CodeInfo CopiedStacks::at(std::uint64_t address) {
  Recent& recent = recent_[address * 0x9e3779b97f4a7c15 >> (64 - kRecentBits)];
  if (recent.address == address && recent.space == space_ && recent.valid.holds(time_)) return recent.info;
  recent = {address, space_};
  const Region* region = space_->find(address, time_, recent.valid);
  if (region == nullptr) return recent.info;
  ElfFile* elf = binaries_.locate(*space_, region, address).binary->elf.get();
  recent.info = elf != nullptr ? elf->call_frames().at(address - region->start + region->offset)
                               : unwind::CodeInfo{.is_mapped = true};
  return recent.info;
}

std::optional<unwind::End> CopiedStacks::walk(std::string_view arch, const perf_event_attr& attr,
                                              const perfdata::Sample& sample, AddressSpace& space,
                                              std::uint64_t time, std::vector<unwind::Frame>& frames) {
  frames.clear();
  if (sample.register_abi == PERF_SAMPLE_REGS_ABI_NONE) return unwind::End::root;  // A kernel thread.
  const std::uint64_t mask = attr.sample_regs_user;
  if (arch.empty()) arch = mask == perfdata::kArmUnwindRegisters ? "aarch64" : "x86_64";
  const unwind::Architecture* architecture = unwind::Architecture::named(arch);
  if (sample.register_abi != PERF_SAMPLE_REGS_ABI_64 || architecture == nullptr) return std::nullopt;
  recent_.resize(std::size_t{1} << kRecentBits);
  space_ = &space;
  time_ = time;
  return unwind::Walker(*architecture, *this, architecture->registers_of(mask, sample.registers),
                        sample.stack)
      .walk(frames);
}

}  // namespace pmukit::profile
