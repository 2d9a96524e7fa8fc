#include "profile/symbols/binaries.hpp"

#include <sys/stat.h>
#include <sys/utsname.h>

#include <algorithm>
#include <cstdlib>

#include "base/file.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "events/machine/images.hpp"
#include "profile/perfdata/build_id.hpp"

namespace pmukit::profile {
namespace {

using perfdata::build_id_text;
using perfdata::same_build_id;

constexpr std::string_view kUseSymfs = "give a tree that has the recorded one with --symfs";
constexpr std::string_view kUseKallsyms = "give a copy of the recorded /proc/kallsyms with --kallsyms";

/// Where `perf record` keeps a copy of each binary that it has seen.
std::string in_perfs_cache(std::string_view build_id) {
  const char* home = std::getenv("HOME");
  const std::string id = build_id_text(build_id);
  return format("{}/.debug/.build-id/{}/{}/elf", home != nullptr ? home : "", id.substr(0, 2), id.substr(2));
}

/// "nf_nat" for "[nf_nat]" or "/lib/modules/.../nf-nat.ko.xz".
std::string module_name(std::string_view path) {
  path = path.substr(path.find_last_of("/[") + 1);
  std::string name(path.substr(0, path.find_first_of(".]")));
  std::replace(name.begin(), name.end(), '-', '_');
  return name;
}

/// When a regular file was last written.
std::optional<perfdata::FileTime> written_at(const std::string& path) {
  struct stat status {};
  if (stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return std::nullopt;
  return perfdata::FileTime{status.st_mtim.tv_sec, status.st_mtim.tv_nsec};
}

}  // namespace

Binaries::Binaries(const perfdata::Reader& recording, const History& history, SymbolSources sources,
                   std::vector<std::string>& notes)
    : recording_(recording), history_(history), sources_(std::move(sources)), notes_(notes) {}

Place Binaries::locate(const AddressSpace& space, const Region* region, std::uint64_t address) {
  if (region == nullptr) {
    if (space.pid() != perfdata::kKernelPid) return {&nowhere_};
    Binary& kernel = binary_of(ImageId::kernel, 0);
    return {&kernel, address + kernel.shift};
  }
  const Image& image = history_.images()[region->image];
  if (image.kind == Image::Kind::anonymous) {
    // A forked child may run its parent's code, and write no map of its own.
    Binary& own = jit_of(space.pid());
    return {own.symbols.empty() ? &jit_of(image.pid) : &own, address};
  }
  Binary& binary = binary_of(region->image, region->start);
  if (binary.elf) return {&binary, binary.elf->address_of(address - region->start + region->offset)};
  return {&binary, address - region->start + binary.shift};
}

bool Binaries::has_read(std::string_view path) const {
  return path.starts_with('/') && std::ranges::any_of(by_image_, [&](const std::unique_ptr<Binary>& binary) {
           return binary && binary->elf && binary->path == path;
         });
}

Binary& Binaries::binary_of(ImageId id, std::uint64_t start) {
  by_image_.resize(history_.images().size());
  if (by_image_[id]) return *by_image_[id];
  const Image& image = history_.images()[id];
  Binary& binary = *(by_image_[id] = std::make_unique<Binary>(Binary{image.path}));
  switch (image.kind) {
    case Image::Kind::file:
      load_file(image, binary);
      break;
    case Image::Kind::vdso:
      load_vdso(image, binary);
      break;
    case Image::Kind::kernel:
      load_kernel(binary);
      break;
    case Image::Kind::module:
      load_module(image, start, binary);
      break;
    case Image::Kind::kernel_made:
      binary.path = image.path.starts_with("bpf_") ? "[bpf]" : perfdata::kKernelName;
      binary.symbols = {{0, UINT64_MAX, image.path}};
      break;
    default:
      break;
  }
  if (binary.elf) binary.symbols = binary.elf->read_symbols();
  return binary;
}

Binary& Binaries::jit_of(std::uint32_t pid) {
  const auto [entry, is_new] = jits_.try_emplace(pid);
  Binary& binary = entry->second;
  if (!is_new) return binary;
  binary.path = format("[JIT] tid {}", pid);
  const std::string path = format("{}/tmp/perf-{}.map", sources_.root, pid);
  if (!written_at(path)) return binary;
  Result<std::string> text = read_text_file(path);
  if (!text) notes_.push_back(text.error().message());
  if (text) binary.text = std::move(*text);
  binary.symbols = parse_jit_map(binary.text);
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
  notes_.push_back(
      format("{} has changed since the recording ({}), so it gets no symbols; {}", binary.path, why, remedy));
}

void Binaries::load_file(const Image& image, Binary& binary) {
  const std::string path = sources_.root + image.path;
  const std::string_view wanted = recorded_id(image);
  std::unique_ptr<ElfFile> found = ElfFile::open(path, sources_.root);
  if (found && wanted.empty() && sources_.root.empty() && written_at(path) > recording_.written_at()) {
    return mark_changed(binary, "it is newer, and no build id was recorded", kUseSymfs);
  }
  if (found && (wanted.empty() || same_build_id(wanted, found->build_id()))) {
    binary.elf = std::move(found);
    return;
  }
  if (!wanted.empty() && sources_.root.empty()) {
    for (const auto& other :
         {in_perfs_cache(wanted), images::as_seen_by(static_cast<int>(image.pid), path)}) {
      binary.elf = ElfFile::open(other, {});
      if (binary.elf && same_build_id(wanted, binary.elf->build_id())) return;
      binary.elf.reset();
    }
  }
  if (found) {
    const std::string now = build_id_text(found->build_id());
    mark_changed(binary,
                 format("its build id was {} and is {}", build_id_text(wanted), now.empty() ? "gone" : now),
                 kUseSymfs);
  } else {
    notes_.push_back(format("{} is {}, so it gets no symbols; {}", path,
                            exists(path) ? "not a readable ELF file" : "missing", kUseSymfs));
  }
}

bool Binaries::ran_on_this_kernel() const {
  const std::string_view wanted = recorded_id(history_.images()[ImageId::kernel]);
  const std::string running = perfdata::build_id_in_notes(images::kernel_notes());
  if (!wanted.empty() && !running.empty()) return same_build_id(wanted, running);
  utsname system{};
  uname(&system);
  const std::string& release = recording_.metadata().os_release;
  // A file of perf's that was cut short says neither. Only the same boot is then believed.
  return release.empty() ? history_.anchor().address == images::kernel_start().address
                         : release == system.release;
}

void Binaries::load_vdso(const Image& image, Binary& binary) {
  const std::string_view wanted = recorded_id(image);
  if (wanted.empty() ? ran_on_this_kernel()
                     : same_build_id(wanted, perfdata::build_id_in_image(images::vdso()))) {
    binary.elf = ElfFile::of_image(images::vdso(), sources_.root);
  } else {
    mark_changed(binary, "another kernel is running", "report on the recorded kernel");
  }
}

void Binaries::expect_kernel() {
  if (kallsyms_ || pending_kallsyms_.valid()) return;
  pending_kallsyms_ = std::async(std::launch::async | std::launch::deferred, [path = sources_.kallsyms] {
    auto list = std::make_unique<Kallsyms>();
    Result<std::string> text = path.empty() ? images::kernel_symbols() : read_text_file(path);
    if (text) list->text = std::move(*text);
    if (!text) list->failure = text.error().message();
    list->owners = parse_kallsyms(list->text);
    return list;
  });
}

Binaries::Kallsyms& Binaries::kallsyms() {
  expect_kernel();
  if (!kallsyms_) kallsyms_ = pending_kallsyms_.get();
  return *kallsyms_;
}

void Binaries::load_kernel(Binary& binary) {
  const bool given = !sources_.kallsyms.empty();
  if (!given && !ran_on_this_kernel()) return mark_changed(binary, "another kernel is running", kUseKallsyms);
  Symbols& symbols = kallsyms().owners[""];
  const KernelAnchor& anchor = history_.anchor();
  const std::uint64_t now = anchor.address == 0 ? 0 : address_in_kallsyms(kallsyms().text, anchor.symbol);
  if (!kallsyms().failure.empty()) {
    notes_.push_back(kallsyms().failure);
  } else if (symbols.empty()) {
    notes_.push_back(
        given ? format("{} has no kernel addresses; copy /proc/kallsyms as root", sources_.kallsyms)
              : "the kernel hides its symbols from this user; run as root, or use --kallsyms");
  } else if (now == 0 && !given) {
    notes_.push_back(format("the recording doesn't say where the kernel was loaded; {}", kUseKallsyms));
  } else {
    binary.shift = now == 0 ? 0 : now - anchor.address;
    binary.symbols = std::move(symbols);
  }
}

void Binaries::load_module(const Image& image, std::uint64_t start, Binary& binary) {
  const std::string name = module_name(image.path);
  binary.path = format("[{}]", name);
  binary.shift = start;
  if (sources_.kallsyms.empty()) {
    const std::vector<images::Module> loaded = images::modules();
    const auto module = std::ranges::find(loaded, name, &images::Module::name);
    if (module == loaded.end()) return;
    const std::string_view wanted = recorded_id(image);
    if (wanted.empty() ? !ran_on_this_kernel()
                       : !same_build_id(wanted, perfdata::build_id_in_notes(images::kernel_notes(name)))) {
      return mark_changed(binary, "another build is loaded", kUseKallsyms);
    }
    binary.shift = module->start;
  }
  const KernelSymbols& owners = kallsyms().owners;
  if (const auto found = owners.find(binary.path); found != owners.end()) binary.symbols = found->second;
}

}  // namespace pmukit::profile
