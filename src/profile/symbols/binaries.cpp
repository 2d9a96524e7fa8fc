#include "profile/symbols/binaries.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <cstdlib>

#include "base/format.hpp"
#include "events/machine/images.hpp"
#include "profile/perfdata/build_id.hpp"
#include "profile/perfdata/kept.hpp"

namespace pmukit::profile {
namespace {

using perfdata::build_id_text;

constexpr std::string_view kUseSymfs = "give a tree that has the recorded one with --symfs";

/// Where `perf record` keeps a copy of each binary that it has seen.
std::string in_perfs_cache(std::string_view build_id) {
  const char* home = std::getenv("HOME");
  const std::string id = build_id_text(build_id);
  return format("{}/.debug/.build-id/{}/{}/elf", home != nullptr ? home : "", id.substr(0, 2), id.substr(2));
}

}  // namespace

Binaries::Binaries(const perfdata::Reader& recording, History& history, SymbolSources sources,
                   std::vector<std::string>& notes)
    : recording_(recording), history_(history), sources_(std::move(sources)), notes_(notes) {}

Place Binaries::locate(const AddressSpace& space, const Region* region, std::uint64_t address) {
  if (region == nullptr) {
    if (space.pid() != perfdata::kKernelPid) return {&nowhere_};
    Binary& kernel = binary_of({.image = ImageId::kernel});
    return {&kernel, address + kernel.shift};
  }
  const Image& image = history_.images()[region->image];
  if (image.kind == Image::Kind::anonymous) {
    // A forked child may run its parent's code, and write no map of its own.
    Binary& own = jit_of(space);
    Interval unused;
    return {own.symbols.empty() ? &jit_of(history_.space_of(image.pid, region->since, unused)) : &own,
            address};
  }
  Binary& binary = binary_of(*region);
  if (binary.written_at > wall_time(region->since)) {
    if (!binary.replaced) {
      binary.replaced = std::make_unique<Binary>(Binary{binary.path});
      mark_changed(*binary.replaced, "it is newer, and its mapping has no build id", kUseSymfs);
    }
    return {binary.replaced.get(), address - region->start + region->offset};
  }
  if (binary.elf) return {&binary, binary.elf->address_of(address - region->start + region->offset)};
  return {&binary,
          address - region->start + (image.kind == Image::Kind::file ? region->offset : binary.shift)};
}

Place Binaries::locate_data(AddressSpace& space, std::uint64_t address, std::uint64_t time) {
  // A binary's data follows its code, and .bss has no mapping that names the file.
  const Region* code = space.find_below(address, time);
  if (code == nullptr || history_.images()[code->image].kind != Image::Kind::file) return {};
  // The first and last pages of a mapping may start outside its segment.
  const std::uint64_t inside = code->start + (code->end - code->start) / 2;
  const Place place = locate(space, code, inside);
  if (!place.binary->elf || !place.address) return {};
  const std::uint64_t own = address - inside + *place.address;
  return own < place.binary->elf->end() ? Place{place.binary, own} : Place();
}

std::int64_t Binaries::wall_time(std::uint64_t time) const {
  constexpr std::int64_t kFileClockTick = 10'000'000;
  const Interval& all = history_.duration();
  const std::uint64_t before_end = all.last - std::min(std::max(time, all.first), all.last);
  return recording_.written_at() + kFileClockTick - static_cast<std::int64_t>(before_end & INT64_MAX >> 1);
}

std::vector<FileRead> Binaries::files_read() const {
  std::vector<FileRead> files = files_read_;
  for (const std::unique_ptr<Binary>& binary : by_image_) {
    if (!binary || !binary->elf || binary->elf->debug_file().empty()) continue;
    files.push_back({"debug", binary->elf->build_id(), binary->elf->debug_file()});
  }
  return files;
}

Binary& Binaries::binary_of(const Region& region) {
  by_image_.resize(history_.images().size());
  if (by_image_[region.image]) return *by_image_[region.image];
  const Image& image = history_.images()[region.image];
  Binary& binary = *(by_image_[region.image] = std::make_unique<Binary>(Binary{image.path}));
  switch (image.kind) {
    case Image::Kind::file:
      load_file(image, region, binary);
      break;
    case Image::Kind::vdso:
      load_vdso(image, binary);
      break;
    case Image::Kind::kernel:
      load_kernel(binary);
      break;
    case Image::Kind::module:
      load_module(image, region.start, binary);
      break;
    case Image::Kind::kernel_made:
      binary.path = image.path.starts_with("bpf_") ? "[bpf]" : perfdata::kKernelName;
      binary.text = image.path;
      binary.symbols = {{0, UINT64_MAX, binary.text}};
      break;
    default:
      break;
  }
  if (binary.elf)
    binary.symbols = sources_.pool ? sources_.pool->symbols_of(*binary.elf) : binary.elf->read_symbols();
  return binary;
}

std::string_view Binaries::recorded_id(const Image& image) const {
  if (!image.build_id.empty()) return image.build_id;
  const auto& ids = recording_.metadata().build_ids;
  const auto found = ids.find(image.path);
  return found == ids.end() ? std::string_view() : found->second;
}

void Binaries::mark_changed(Binary& binary, std::string_view why, std::string_view remedy) {
  binary.nameless = kChanged;
  binary.remedy.clear();
  notes_.push_back(
      format("{} has changed since the recording ({}), so it gets no symbols; {}", binary.path, why, remedy));
}

bool Binaries::adopt_file(const Image& image, const std::string& path, Binary& binary) {
  const std::string_view wanted = recorded_id(image);
  struct stat file {};
  if (stat(path.c_str(), &file) != 0) return false;
  // An overlay file system may use the upper half of the number.
  const bool same_inode = image.inode == 0 || static_cast<std::uint32_t>(image.inode ^ file.st_ino) == 0;
  if (wanted.empty() && !same_inode && sources_.root.empty()) return false;
  const DebugSearch search{sources_.root, sources_.fetches,
                           perfdata::find_kept(recording_.name(), wanted, "debug")};
  std::shared_ptr<ElfFile> elf =
      sources_.pool ? sources_.pool->open(path, search) : ElfFile::open(path, search);
  if (!elf || (!wanted.empty() && !perfdata::same_build_id(wanted, elf->build_id()))) return false;

  // The ids in a header are those of the files as the recording ended.
  const std::int64_t written_at = nanoseconds(same_inode ? file.st_mtim : file.st_ctim);
  const bool in_doubt = wanted.empty() || (image.build_id.empty() && path == image.path &&
                                           written_at < recording_.written_at());
  if (in_doubt && sources_.root.empty()) binary.written_at = written_at;
  binary.remedy = "install its debug package, build it unstripped, or use --debuginfod";
  files_read_.push_back({"elf", elf->build_id(), path});
  binary.elf = std::move(elf);
  return true;
}

std::vector<std::string> Binaries::other_paths(const Image& image, const Region& region) const {
  const std::string_view wanted = recorded_id(image);
  std::vector<std::string> paths = {perfdata::find_kept(recording_.name(), wanted, "elf")};
  if (!sources_.root.empty()) return paths;
  if (!wanted.empty()) paths.push_back(in_perfs_cache(wanted));
  // A process that still runs may be in a container, and holds on to a file that was deleted.
  const int pid = static_cast<int>(image.pid);
  paths.insert(paths.end(), {images::as_seen_by(pid, image.path), format("/proc/{}/exe", pid),
                             images::mapped_file(pid, {region.start, region.end})});
  // Without an id or an inode, nothing tells whether one of these is the file.
  return wanted.empty() && image.inode == 0 ? std::vector<std::string>() : paths;
}

void Binaries::load_file(const Image& image, const Region& region, Binary& binary) {
  if (binary.path.ends_with(images::kDeleted))
    binary.path.resize(binary.path.size() - images::kDeleted.size());
  const std::string path = sources_.root + binary.path;
  const std::string_view wanted = recorded_id(image);
  const bool unchecked = wanted.empty() && image.inode == 0 && binary.path != image.path;
  if (!unchecked && adopt_file(image, path, binary)) return;
  for (const std::string& other : other_paths(image, region)) {
    if (adopt_file(image, other, binary)) return;
  }
  const std::unique_ptr<ElfFile> found = ElfFile::open(path);
  if (!found) {
    notes_.push_back(format("{} is {}, so it gets no symbols; {}", path,
                            exists(path) ? "not a readable ELF file" : "missing", kUseSymfs));
  } else if (wanted.empty()) {
    mark_changed(binary, "it is another file, and no build id was recorded", kUseSymfs);
  } else {
    const std::string now = build_id_text(found->build_id());
    mark_changed(binary,
                 format("its build id was {} and is {}", build_id_text(wanted), now.empty() ? "gone" : now),
                 kUseSymfs);
  }
}

}  // namespace pmukit::profile
