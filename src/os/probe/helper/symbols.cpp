#include "os/probe/helper/symbols.hpp"

#include <elfutils/libdwfl.h>

#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>

#include <algorithm>
#include <cstdio>
#include <map>
#include <memory>

#include "base/format.hpp"
#include "base/suggest.hpp"
#include "base/text.hpp"
#include "os/launch/launcher.hpp"

namespace pmukit::probe {
namespace {

constexpr std::size_t kMostOverloadsShown = 6;

using Modules = std::unique_ptr<Dwfl, decltype(&dwfl_end)>;

struct Definition {
  GElf_Sym symbol{};
  GElf_Addr address = 0;
};

/// By signature, and then by address.
using Definitions = std::map<std::string, std::map<GElf_Addr, Definition>>;

std::string demangled(const std::string& name, int options) {
  const std::unique_ptr<char, decltype(&std::free)> plain(cplus_demangle(name.c_str(), DMGL_AUTO | options),
                                                          std::free);
  return plain ? plain.get() : name;
}

/// Without what people don't type: spaces, and tags such as [abi:cxx11].
std::string as_typed(std::string name) {
  std::erase(name, ' ');
  for (std::size_t tag = 0; (tag = name.find("[abi:")) != name.npos && name.find(']', tag) != name.npos;)
    name.erase(tag, name.find(']', tag) + 1 - tag);
  return name;
}

/// A part such as `f.cold` is reached through another entry, and so is no call of `f`.
bool is_part(std::string_view name) {
  return name.find(".cold") != name.npos || name.find(".part.") != name.npos;
}

/// The function that `name` is a whole copy of, as `f` for `f.constprop.0`.
std::string original_of(std::string_view name) {
  name = cut(name, '@').first;
  std::size_t end = name.size();
  for (const std::string_view copy : {".constprop.", ".isra.", ".lto_priv.", ".llvm.", ".specialized."})
    end = std::min(end, name.find(copy));
  return std::string(is_part(name) ? name : name.substr(0, end));
}

Definitions definitions_in(Dwfl_Module* module, const std::string& name, Suggester& suggester) {
  const std::string wanted = as_typed(name);
  Definitions found;
  for (int i = 1, count = dwfl_module_getsymtab(module); i < count; ++i) {
    Definition each;
    GElf_Word section = 0;
    const char* own =
        dwfl_module_getsym_info(module, i, &each.symbol, &each.address, &section, nullptr, nullptr);
    const auto type = GELF_ST_TYPE(each.symbol.st_info);
    if (own == nullptr || section == SHN_UNDEF || type == STT_FILE || type == STT_SECTION) continue;
    const std::string original = original_of(own);
    // Without its parameters, a part would have the name of its function.
    const std::string bare = is_part(original) ? original : demangled(original, DMGL_NO_OPTS);
    suggester.consider(bare);
    const std::string plain = as_typed(bare);
    if (name != own && name != original && !wanted.starts_with(plain)) continue;
    const std::string signature = demangled(original, DMGL_PARAMS | DMGL_ANSI | DMGL_RET_DROP);
    if (name == own || name == original || wanted == plain || wanted == as_typed(signature))
      found[signature].try_emplace(each.address, each);
  }
  return found;
}

Result<std::vector<Definition>> the_only(const Definitions& found, const std::string& name) {
  std::vector<std::string> signatures;
  for (const auto& [signature, copies] : found) signatures.push_back(signature);
  if (signatures.size() > 1 && !found.contains(name)) {
    signatures.resize(std::min(signatures.size(), kMostOverloadsShown));
    return fail(ErrorKind::ambiguous, format("{} functions are called '{}'", found.size(), name),
                format("write one with its parameters, such as {}", join(signatures, " or ")));
  }
  std::vector<Definition> copies;
  for (const auto& [address, copy] : (found.contains(name) ? found.find(name) : found.begin())->second) {
    if (GELF_ST_TYPE(copy.symbol.st_info) == STT_GNU_IFUNC) {
      return fail(
          ErrorKind::unsupported,
          format("'{}' is an indirect function, which only chooses the code that calls will run", name),
          "name that code, which `pmukit report` shows");
    }
    if (GELF_ST_TYPE(copy.symbol.st_info) == STT_TLS)
      return fail(ErrorKind::unsupported, format("each thread has its own '{}', at another address", name));
    copies.push_back(copy);
  }
  return copies;
}

Modules begin_modules() {
  static constexpr Dwfl_Callbacks kCallbacks{.find_elf = dwfl_linux_proc_find_elf,
                                             .find_debuginfo = dwfl_standard_find_debuginfo,
                                             .section_address = dwfl_offline_section_address};
  return {dwfl_begin(&kCallbacks), dwfl_end};
}

std::optional<std::uint64_t> file_offset(Dwfl_Module* module, GElf_Addr address) {
  GElf_Addr bias = 0;
  Elf* elf = dwfl_module_getelf(module, &bias);
  GElf_Phdr segment{};
  for (int i = 0; gelf_getphdr(elf, i, &segment) != nullptr; ++i) {
    const GElf_Addr inside = address - bias - segment.p_vaddr;
    if (segment.p_type == PT_LOAD && (segment.p_flags & PF_X) != 0 && inside < segment.p_filesz)
      return segment.p_offset + inside;
  }
  return std::nullopt;
}

/// On POWER, calls from the same file skip the instructions that set up the TOC.
GElf_Addr local_entry([[maybe_unused]] const GElf_Sym& symbol) {
#if defined(__powerpc64__) && _CALL_ELF == 2
  return PPC64_LOCAL_ENTRY_OFFSET(symbol.st_other);
#else
  return 0;
#endif
}

/// The libraries that programs here would load, in the loader's order. This program's own loader may be
/// another.
std::vector<std::string> known_libraries() {
  std::vector<std::string> paths;
  const char* first = std::getenv("LD_LIBRARY_PATH");
  for (const std::string_view folder : split(first != nullptr ? first : "", ':')) {
    for (const std::string& file : list_folder(std::string(folder)).value_or(std::vector<std::string>()))
      paths.push_back(format("{}/{}", folder, file));
  }
  const std::unique_ptr<FILE, int (*)(FILE*)> cache(popen("/sbin/ldconfig -p", "r"), pclose);
  const std::string listing = cache ? read_text(fileno(cache.get()), "ldconfig").value_or("") : "";
  for (const std::string_view line : lines(listing)) paths.emplace_back(trim(cut(line, '>').second));
  return paths;
}

}  // namespace

Result<std::string> find_binary(const std::string& name) {
  if (name.find('/') != name.npos || (exists(name) && !is_folder(name))) return name;
  if (std::optional<std::string> program = launch::find_program(name)) return *program;
  for (const std::string& path : known_libraries()) {
    const std::string file = path.substr(path.rfind('/') + 1);
    if (file == name || file.starts_with(name + ".so.")) return path;
  }
  return fail(ErrorKind::bad_input, format("no program or library is called '{}'", name), "give its path");
}

Result<std::vector<std::uint64_t>> function_entries(const std::string& path, const std::string& name,
                                                    std::uint64_t offset) {
  const Modules modules = begin_modules();
  Dwfl_Module* module = dwfl_report_offline(modules.get(), path.c_str(), path.c_str(), -1);
  if (module == nullptr) {
    return fail(ErrorKind::bad_input, format("can't read {}: {}", path, dwfl_errmsg(-1)),
                "name a compiled program or library");
  }
  dwfl_report_end(modules.get(), nullptr, nullptr);
  Suggester suggester(name);
  const Definitions found = definitions_in(module, name, suggester);
  if (found.empty()) {
    return fail(ErrorKind::bad_input, format("{} defines no '{}'", path, name),
                suggester.remedy("it may be in a library, inlined everywhere, or stripped"));
  }
  std::vector<std::uint64_t> entries;
  for (const Definition& copy : PMUKIT_TRY(the_only(found, name))) {
    if (offset != 0 && offset >= copy.symbol.st_size)
      return fail(ErrorKind::usage, format("'{}' has only {} bytes", name, copy.symbol.st_size));
    const auto entry = file_offset(module, copy.address + (offset != 0 ? offset : local_entry(copy.symbol)));
    if (!entry || GELF_ST_TYPE(copy.symbol.st_info) == STT_OBJECT)
      return fail(ErrorKind::usage, format("'{}' is no function", name), "watch a variable with mem:SYMBOL");
    entries.push_back(*entry);
  }
  return entries;
}

Result<LoadedSymbol> symbol_in_process(int process, const std::string& name) {
  const Modules modules = begin_modules();
  if (const int code = dwfl_linux_proc_report(modules.get(), process); code != 0)
    return fail_errno(code > 0 ? code : EIO, format("read the mappings of process {}", process), {});
  dwfl_report_end(modules.get(), nullptr, nullptr);
  // They come by address, and a program is below its libraries, whose variables it may have copies of.
  std::vector<Dwfl_Module*> loaded;
  const auto add = [](Dwfl_Module* module, void**, const char*, Dwarf_Addr, void* list) -> int {
    static_cast<std::vector<Dwfl_Module*>*>(list)->push_back(module);
    return DWARF_CB_OK;
  };
  dwfl_getmodules(modules.get(), add, &loaded, 0);
  Suggester suggester(name);
  for (Dwfl_Module* module : loaded) {
    const Definitions found = definitions_in(module, name, suggester);
    if (found.empty()) continue;
    const std::vector<Definition> copies = PMUKIT_TRY(the_only(found, name));
    if (copies.size() > 1) {
      return fail(ErrorKind::ambiguous, format("{} symbols are called '{}'", copies.size(), name),
                  "rename the one to watch, or count a function's copies with uprobe:");
    }
    return LoadedSymbol{copies[0].address + local_entry(copies[0].symbol), copies[0].symbol.st_size};
  }
  return fail(ErrorKind::bad_input, format("the counted program has no symbol '{}'", name),
              suggester.remedy("run the program itself, unstripped; for a library's symbol, attach with -p"));
}

}  // namespace pmukit::probe
