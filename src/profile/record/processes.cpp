#include "profile/record/processes.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/format.hpp"
#include "events/machine/images.hpp"
#include "events/machine/tasks.hpp"
#include "profile/perfdata/build_id.hpp"
#include "profile/perfdata/kept.hpp"

namespace pmukit::record {
namespace {

/// Later binaries are opened again when they are needed.
constexpr std::size_t kMostOpenFiles = 200;

std::uint64_t size_of(const Fd& file) {
  struct stat status {};
  return fstat(file.get(), &status) == 0 ? static_cast<std::uint64_t>(status.st_size) : 0;
}

std::string read_range(const Fd& file, std::uint64_t offset, std::uint64_t size) {
  const std::uint64_t total = size_of(file);
  std::string bytes(std::min(size, total - std::min(offset, total)), '\0');
  const ssize_t got = pread(file.get(), bytes.data(), bytes.size(), static_cast<off_t>(offset));
  bytes.resize(static_cast<std::size_t>(std::max<ssize_t>(got, 0)));
  return bytes;
}

std::string build_id_of(const Fd& file) {
  const std::size_t size = size_of(file);
  void* start = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file.get(), 0);
  if (start == MAP_FAILED) return {};
  const Mapping owner(start, size);
  return perfdata::build_id_in_image({static_cast<const char*>(start), size});
}

}  // namespace

Fd open_if_same(const Binary& binary, const std::string& path) {
  struct stat status {};
  if (stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return {};
  if (binary.build_id.empty() && binary.inode != 0 && status.st_ino != binary.inode) return {};
  Fd file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  const bool is_same = binary.build_id.empty() || perfdata::same_build_id(build_id_of(file), binary.build_id);
  return is_same ? std::move(file) : Fd();
}

Fd Process::open_file(const Region& region) const {
  const Binary& binary = *region.binary;
  if (!binary.path.starts_with('/') || binary.path.starts_with("//")) return {};
  const int pid = static_cast<int>(pid_);
  for (const std::string& path : {images::as_seen_by(pid, binary.path), binary.path,
                                  images::mapped_file(pid, {region.start, region.end})}) {
    if (Fd file = open_if_same(binary, path)) return file;
  }
  // Anyone may open a deleted program that is theirs, though not a deleted library.
  const bool can_be_told = !binary.build_id.empty() || binary.inode != 0;
  if (Fd file = can_be_told ? open_if_same(binary, format("/proc/{}/exe", pid)) : Fd()) return file;
  return open_if_same(binary, perfdata::find_kept({}, binary.build_id, "elf"));
}

void Process::add(const Region& region) {
  recent_ = {};
  marked_pages_ = {};
  for (auto old = regions_.upper_bound(region.start);
       old != regions_.end() && old->second.start < region.end;) {
    Region before = old->second;
    Region after = before;
    old = regions_.erase(old);
    before.end = region.start;
    after.offset += region.end - after.start;
    after.start = region.end;
    for (const Region& part : {before, after}) {
      if (part.start < part.end) regions_.emplace(part.end, part);
    }
  }
  regions_.emplace(region.end, region);
}

const Process::Region* Process::find_region(std::uint64_t address) {
  const auto found = regions_.upper_bound(address);
  if (found == regions_.end() || found->second.start > address) return nullptr;
  if ((found->second.protection & PROT_EXEC) == 0) return nullptr;
  recent_ = found->second;
  Binary& binary = *recent_.binary;
  if (!std::exchange(binary.is_sampled, true) && owner_->open_files_ < kMostOpenFiles) {
    binary.file = open_file(recent_);
    if (binary.file) ++owner_->open_files_;
  }
  return &recent_;
}

unwind::CodeInfo Process::at(std::uint64_t address) {
  const Region* region = region_at(address);
  if (region == nullptr) return {};
  Binary& binary = *region->binary;
  if (!binary.call_frames) [[unlikely]] {
    const Fd reopened = binary.file ? Fd() : open_file(*region);
    const Fd& file = binary.file ? binary.file : reopened;
    unwind::CallFrames::ReadRange read = [&](std::uint64_t offset, std::uint64_t size) {
      return read_range(file, offset, size);
    };
    if (binary.path == "[vdso]") read = unwind::CallFrames::reader_of(images::vdso());
    binary.call_frames = std::make_unique<unwind::CallFrames>(binary.path, read);
  }
  return binary.call_frames->at(address - region->start + region->offset);
}

unwind::Word Process::instructions_at(std::uint64_t address) {
  const Region* region = region_at(address);
  if (region == nullptr) return std::nullopt;
  const std::string bytes = read_range(region->binary->file, address - region->start + region->offset, 8);
  return unwind::Memory{0, bytes}.load(0);
}

Process* Processes::find(std::uint32_t pid) {
  if (recent_ != nullptr && recent_->pid_ == pid) return recent_;
  const auto found = processes_.find(pid);
  return recent_ = found == processes_.end() ? nullptr : &found->second;
}

void Processes::forget(std::uint32_t pid) {
  recent_ = nullptr;
  processes_.erase(pid);
}

void Processes::identify(Binary& binary, const Fd& file) {
  if (file) binary.build_id = build_id_of(file);
  if (binary.build_id.empty()) return;
  // Only a build id can tell whether what has taken a deleted file's place is the same.
  if (binary.path.ends_with(images::kDeleted))
    binary.path.resize(binary.path.size() - images::kDeleted.size());
  if (listed_.insert(binary.path).second)
    perfdata::put_build_id(build_ids_, binary.path, binary.build_id, false);
}

void Processes::add_map(const perfdata::MapRecord& map) {
  if (map.start + map.size <= map.start) return;
  const auto [entry, is_new] =
      binaries_.try_emplace({std::string(map.path), std::string(map.build_id), map.device, map.inode});
  Binary& binary = entry->second;
  if (is_new) binary = {std::string(map.path), std::string(map.build_id), map.device, map.inode};
  const Process::Region region{map.start, map.start + map.size, map.offset, map.protection, map.flags,
                               &binary};
  Process& owner = process(map.pid);
  owner.add(region);
  if ((map.protection & PROT_EXEC) == 0 || std::exchange(binary.has_code, true) || !with_build_ids_) return;
  // The vDSO stays without one: the kernel's vouches for it, and perf would look for it only in its cache.
  identify(binary, binary.build_id.empty() && binary.inode != 0 ? owner.open_file(region) : Fd());
}

void Processes::add_running(int pid, Mappings mappings) {
  const auto id = static_cast<std::uint32_t>(pid);
  for (const int thread : tasks::threads_of(pid).value_or(std::vector<int>()))
    process(id).threads_[static_cast<std::uint32_t>(thread)] = tasks::name_of(thread);
  if (mappings == Mappings::none) return;
  for (const images::Region& region : images::regions_of(pid).value_or(std::vector<images::Region>())) {
    if ((region.protection & PROT_EXEC) == 0 && mappings != Mappings::all) continue;
    perfdata::MapRecord map{
        id, id, region.start, region.end - region.start, region.offset, region.device, region.inode};
    map.protection = region.protection;
    map.flags = region.shared ? MAP_SHARED : MAP_PRIVATE;
    map.path = region.path.empty() ? std::string_view("//anon") : region.path;
    add_map(map);
  }
}

void Processes::see(const perfdata::Record& record) {
  if (record.type == PERF_RECORD_MMAP2) {
    if (const auto map = perfdata::decode_map(record)) add_map(*map);
  } else if (record.type == PERF_RECORD_COMM) {
    const auto comm = perfdata::decode_comm(record);
    if (!comm) return;
    if ((record.misc & PERF_RECORD_MISC_COMM_EXEC) != 0) forget(comm->pid);
    process(comm->pid).threads_[comm->tid] = comm->name;
  } else if (record.type == PERF_RECORD_FORK) {
    const auto fork = perfdata::decode_fork(record);
    if (!fork) return;
    const Process* parent = find(fork->parent_pid);
    Process& child = process(fork->pid);
    if (&child != parent) child = Process(*this, fork->pid);
    if (parent != nullptr && &child != parent) child.regions_ = parent->regions_;
    const bool is_named = parent != nullptr && parent->threads_.contains(fork->parent_tid);
    child.threads_[fork->tid] = is_named ? parent->threads_.at(fork->parent_tid) : "";
  } else if (record.type == PERF_RECORD_EXIT) {
    const auto exit = perfdata::decode_fork(record);
    Process* ending = exit ? find(exit->pid) : nullptr;
    if (ending != nullptr && ending->threads_.erase(exit->tid) != 0 && ending->threads_.empty())
      forget(exit->pid);
  }
}

void Process::describe(perfdata::Encoder& encoder) const {
  for (const auto& [tid, name] : threads_) encoder.comm({pid_, tid, name});
  for (const auto& [end, region] : regions_) {
    const Binary& binary = *region.binary;
    encoder.map({pid_, pid_, region.start, end - region.start, region.offset, binary.device, binary.inode,
                 binary.build_id, region.protection, region.flags, binary.path});
  }
}

}  // namespace pmukit::record
