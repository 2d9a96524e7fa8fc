#include "events/machine/images.hpp"

#include <elf.h>
#include <fcntl.h>
#include <link.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include <array>
#include <cerrno>

#include "base/file.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "events/machine/tracefs.hpp"

namespace pmukit::images {
namespace {

constexpr const char* kKernelSymbolsFile = "/proc/kallsyms";

std::uint64_t hex_or_zero(std::string_view text) { return parse_unsigned(text, 16).value_or(0); }

std::string_view take_map_field(std::string_view& line, char end) {
  const auto [field, rest] = cut(line, end);
  line = rest;
  return field;
}

}  // namespace

KernelStart kernel_start() {
  // The symbol is near the start, and the kernel takes tens of milliseconds to write the whole list.
  const Fd file(open(kKernelSymbolsFile, O_RDONLY | O_CLOEXEC));
  std::string text;
  std::array<char, 1024> chunk{};
  for (ssize_t got = 0; (got = read(file.get(), chunk.data(), chunk.size())) > 0;) {
    text.append(chunk.data(), static_cast<std::size_t>(got));
    for (const std::string_view line : lines(std::string_view(text).substr(0, text.rfind('\n') + 1))) {
      const std::string_view name = line.substr(line.rfind(' ') + 1);
      if (name == "_text" || name == "_stext") return {std::string(name), hex_or_zero(cut(line, ' ').first)};
    }
    text.erase(0, text.rfind('\n') + 1);
  }
  return {};
}

Result<std::string> kernel_symbols() { return read_text_file(kKernelSymbolsFile); }

std::string kernel_notes(std::string_view module) {
  return read_text_file(module.empty() ? "/sys/kernel/notes"
                                       : format("/sys/module/{}/notes/.note.gnu.build-id", module))
      .value_or("");
}

std::vector<Module> modules() {
  std::vector<Module> found;
  const std::string text = read_text_file("/proc/modules").value_or("");
  for (const std::string_view line : lines(text)) {
    const auto fields = split(line, ' ');  // name size users dependants state address
    const std::uint64_t start = fields.size() < 6 ? 0 : parse_unsigned(fields[5]).value_or(0);
    if (start != 0) found.push_back({std::string(fields[0]), start, parse_unsigned(fields[1]).value_or(0)});
  }
  return found;
}

std::string_view vdso() {
  const auto* header = reinterpret_cast<const ElfW(Ehdr)*>(getauxval(AT_SYSINFO_EHDR));
  if (header == nullptr) return {};
  // The section headers come last.
  return {reinterpret_cast<const char*>(header),
          header->e_shoff + std::size_t{header->e_shnum} * header->e_shentsize};
}

int process_of(int thread) {
  const std::string status = read_text_file(format("/proc/{}/status", thread)).value_or("");
  for (const std::string_view line : lines(status)) {
    const auto [key, value] = cut(line, ':');
    if (key == "Tgid") return static_cast<int>(parse_unsigned(trim(value), 10).value_or(0));
  }
  return 0;
}

std::optional<std::uint64_t> most_samples_a_second() {
  return parse_unsigned(trim(read_text_file("/proc/sys/kernel/perf_event_max_sample_rate").value_or("")));
}

Result<std::vector<std::string>> trace_files(std::span<const std::string> paths) {
  const Fd events = PMUKIT_TRY(sysfs::open_trace_events({}));
  std::vector<std::string> texts;
  for (const std::string& path : paths) {
    const Fd file(openat(events.get(), path.c_str(), O_RDONLY | O_CLOEXEC));
    if (!file) return fail_errno(errno, "read it in tracefs", path);
    texts.push_back(PMUKIT_TRY(read_text(file.get(), path)));
  }
  return texts;
}

Result<std::vector<Region>> regions_of(int process) {
  const std::string text = PMUKIT_TRY(read_text_file(format("/proc/{}/maps", process)));
  std::vector<Region> regions;
  for (std::string_view line : lines(text)) {
    Region region{hex_or_zero(take_map_field(line, '-')), hex_or_zero(take_map_field(line, ' '))};
    const std::string_view access = take_map_field(line, ' ');
    if (access.size() != 4) continue;
    if (access[0] == 'r') region.protection |= PROT_READ;
    if (access[1] == 'w') region.protection |= PROT_WRITE;
    if (access[2] == 'x') region.protection |= PROT_EXEC;
    region.shared = access[3] == 's';
    region.offset = hex_or_zero(take_map_field(line, ' '));
    const auto high = static_cast<unsigned>(hex_or_zero(take_map_field(line, ':')));
    region.device = makedev(high, static_cast<unsigned>(hex_or_zero(take_map_field(line, ' '))));
    region.inode = parse_unsigned(take_map_field(line, ' '), 10).value_or(0);
    region.path = trim(line);
    regions.push_back(std::move(region));
  }
  return regions;
}

std::string mapped_file(int process, const Region& region) {
  return format("/proc/{}/map_files/{:x}-{:x}", process, region.start, region.end);
}

std::string as_seen_by(int process, std::string_view path) {
  return format("/proc/{}/root{}", process, path);
}

}  // namespace pmukit::images
