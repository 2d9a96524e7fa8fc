// Finds the names of the kernel, its modules and its vDSO.
#include <sys/utsname.h>

#include <algorithm>

#include "base/format.hpp"
#include "events/machine/images.hpp"
#include "profile/perfdata/build_id.hpp"
#include "profile/perfdata/kept.hpp"
#include "profile/symbols/binaries.hpp"
#include "profile/symbols/cache.hpp"

namespace pmukit::profile {
namespace {

constexpr std::string_view kUseKallsyms = "give a copy of the recorded /proc/kallsyms with --kallsyms";

/// "nf_nat" for "[nf_nat]" or "/lib/modules/.../nf-nat.ko.xz".
std::string module_name(std::string_view path) {
  path = path.substr(path.find_last_of("/[") + 1);
  std::string name(path.substr(0, path.find_first_of(".]")));
  std::replace(name.begin(), name.end(), '-', '_');
  return name;
}

std::string running_kernel_id() { return perfdata::build_id_in_notes(images::kernel_notes()); }

}  // namespace

bool Binaries::ran_on_this_kernel() const {
  const std::string_view wanted = recorded_id(history_.images()[ImageId::kernel]);
  const std::string running = running_kernel_id();
  if (!wanted.empty() && !running.empty()) return perfdata::same_build_id(wanted, running);
  utsname system{};
  uname(&system);
  const std::string_view release = recording_.metadata().text(perfdata::Feature::os_release);
  // A file of perf's that was cut short says neither. Only the same boot is then believed.
  return release.empty() ? history_.anchor().address == images::kernel_start().address
                         : release == system.release;
}

std::string Binaries::kernel_id() const {
  return ran_on_this_kernel() ? running_kernel_id()
                              : std::string(recorded_id(history_.images()[ImageId::kernel]));
}

std::string Binaries::kallsyms_file() const {
  return sources_.kallsyms.empty() ? perfdata::find_kept(recording_.name(), kernel_id(), "kallsyms")
                                   : sources_.kallsyms;
}

void Binaries::load_vdso(const Image& image, Binary& binary) {
  const std::string_view wanted = recorded_id(image);
  if (wanted.empty() ? ran_on_this_kernel()
                     : perfdata::same_build_id(wanted, perfdata::build_id_in_image(images::vdso()))) {
    binary.elf = ElfFile::of_image(images::vdso(), {sources_.root, sources_.fetches});
    return;
  }
  binary.elf = ElfFile::open(perfdata::find_kept(recording_.name(), kernel_id(), "vdso"),
                             {sources_.root, sources_.fetches});
  if (!binary.elf) mark_changed(binary, "another kernel is running", "report on the recorded kernel");
}

std::unique_ptr<Binaries::Kallsyms> Binaries::read_kallsyms(const std::string& path, bool is_given) {
  auto list = std::make_unique<Kallsyms>(Kallsyms{path});
  if (Result<Mapping> kept = is_given ? Mapping() : Mapping::of_file(path); kept && !kept->bytes().empty()) {
    list->mapped = std::move(*kept);
    list->text = {reinterpret_cast<const char*>(list->mapped.bytes().data()), list->mapped.bytes().size()};
  } else if (Result<std::string> text = path.empty() ? images::kernel_symbols() : read_text_file(path)) {
    list->text = list->read = std::move(*text);
  } else {
    list->failure = text.error().message();
  }
  if (is_given) {
    list->owners();
  } else {
    list->sorted.emplace(list->text);
  }
  return list;
}

KernelSymbols& Binaries::Kallsyms::owners() {
  if (!parsed) parsed = parse_kallsyms(sorted ? sorted->modules() : text);
  return *parsed;
}

void Binaries::expect_kernel() {
  if (kallsyms_ || pending_kallsyms_.valid()) return;
  const std::string path = kallsyms_file();
  if (path.empty() && !ran_on_this_kernel()) return;
  pending_kallsyms_ =
      std::async(std::launch::async | std::launch::deferred, read_kallsyms, path, !sources_.kallsyms.empty());
}

Binaries::Kallsyms& Binaries::kallsyms() {
  if (!kallsyms_)
    kallsyms_ = pending_kallsyms_.valid() ? pending_kallsyms_.get()
                                          : read_kallsyms(kallsyms_file(), !sources_.kallsyms.empty());
  return *kallsyms_;
}

void Binaries::load_kernel(Binary& binary) {
  if (kallsyms_file().empty() && !ran_on_this_kernel()) {
    return mark_changed(binary, "another kernel is running", kUseKallsyms);
  }
  Kallsyms& list = kallsyms();
  const KernelAnchor& anchor = history_.anchor();
  const std::uint64_t now = anchor.address == 0 ? 0 : address_in_kallsyms(list.text, anchor.symbol);
  if (!list.failure.empty()) {
    notes_.push_back(list.failure);
  } else if (list.sorted ? list.sorted->empty() : list.owners()[""].empty()) {
    notes_.push_back(list.path.empty()
                         ? "the kernel hides its symbols from this user; run as root, or use --kallsyms"
                         : format("{} has no kernel addresses; copy /proc/kallsyms as root", list.path));
  } else if (now == 0 && sources_.kallsyms.empty()) {
    notes_.push_back(format("the recording doesn't say where the kernel was loaded; {}", kUseKallsyms));
  } else {
    binary.shift = now == 0 ? 0 : now - anchor.address;
    if (list.sorted) {
      binary.kernel_symbols = &*list.sorted;
    } else {
      binary.symbols = std::move(list.owners()[""]);
    }
    // The kernel takes longer to list its symbols than a short report does in all.
    const std::string path = list.path.empty() ? path_in_cache(kernel_id(), "kallsyms") : list.path;
    if (!list.path.empty() || keep_in_cache(path, list.text))
      files_read_.push_back({"kallsyms", kernel_id(), path});
  }
}

void Binaries::load_module(const Image& image, std::uint64_t start, Binary& binary) {
  const std::string name = module_name(image.path);
  binary.path = format("[{}]", name);
  binary.long_name = image.path;
  binary.shift = start;
  if (sources_.kallsyms.empty()) {
    const std::vector<images::Module> loaded = images::modules();
    const auto module = std::ranges::find(loaded, name, &images::Module::name);
    binary.remedy = format("load the module, or {}", kUseKallsyms);
    if (module == loaded.end()) return;
    const std::string_view wanted = recorded_id(image);
    if (wanted.empty()
            ? !ran_on_this_kernel()
            : !perfdata::same_build_id(wanted, perfdata::build_id_in_notes(images::kernel_notes(name)))) {
      return mark_changed(binary, "another build is loaded", kUseKallsyms);
    }
    binary.shift = module->start;
    if (!running_kallsyms_ && !kallsyms().path.empty()) running_kallsyms_ = read_kallsyms({}, false);
  }
  const KernelSymbols& owners = (running_kallsyms_ ? *running_kallsyms_ : kallsyms()).owners();
  if (const auto found = owners.find(binary.path); found != owners.end()) binary.symbols = found->second;
}

}  // namespace pmukit::profile
