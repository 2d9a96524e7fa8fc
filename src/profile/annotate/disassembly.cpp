#include "profile/annotate/disassembly.hpp"

#include <capstone/capstone.h>
#include <elf.h>

#include <algorithm>
#include <memory>

#include "base/format.hpp"
#include "base/text.hpp"

namespace pmukit::profile {
namespace {

std::uint64_t target_of(const cs_insn& instruction) {
  std::string_view mnemonic = instruction.mnemonic;
  mnemonic.remove_prefix(mnemonic.rfind(' ') + 1);  // A prefix such as "bnd".
  const bool branches = mnemonic.starts_with('j') || mnemonic.starts_with("call") ||
                        mnemonic.starts_with("cb") || mnemonic.starts_with("tb") ||
                        (mnemonic.starts_with('b') && !mnemonic.starts_with("bic"));
  std::string_view last = instruction.op_str;
  last.remove_prefix(last.find_last_of(" #") + 1);
  return branches && last.starts_with("0x") ? parse_unsigned(last).value_or(0) : 0;
}

}  // namespace

Result<std::vector<Instruction>> disassemble(unsigned machine, bool big_endian, std::string_view code,
                                             std::uint64_t address,
                                             std::span<const std::uint64_t> known_starts) {
  const bool is_x86 = machine == EM_X86_64 || machine == EM_386;
  const cs_arch arch = is_x86 ? CS_ARCH_X86 : machine == EM_AARCH64 ? CS_ARCH_ARM64 : CS_ARCH_PPC;
  const unsigned size = machine == EM_386 ? CS_MODE_32 : machine == EM_AARCH64 ? CS_MODE_ARM : CS_MODE_64;
  csh handle = 0;
  if ((arch == CS_ARCH_PPC && machine != EM_PPC64) ||
      cs_open(arch, static_cast<cs_mode>(size | (big_endian ? static_cast<unsigned>(CS_MODE_BIG_ENDIAN) : 0)),
              &handle) != CS_ERR_OK) {
    return fail(ErrorKind::unsupported, format("code for ELF machine {} can't be disassembled", machine),
                "`pmukit report --sort srcline` gives its lines");
  }
  const std::unique_ptr<csh, decltype(&cs_close)> closer(&handle, cs_close);
  if (is_x86) cs_option(handle, CS_OPT_SYNTAX, CS_OPT_SYNTAX_ATT);

  std::vector<Instruction> listing;
  cs_insn decoded{};
  while (!code.empty()) {
    const auto next = std::ranges::upper_bound(known_starts, address);
    const std::size_t room =
        std::min<std::uint64_t>(code.size(), next == known_starts.end() ? UINT64_MAX : *next - address);
    const auto* bytes = reinterpret_cast<const std::uint8_t*>(code.data());
    std::size_t left = room;
    std::uint64_t at = address;
    std::size_t length = std::min<std::size_t>(is_x86 ? 1 : 4, room);
    if (cs_disasm_iter(handle, &bytes, &left, &at, &decoded)) {
      length = decoded.size;
      listing.push_back({address, std::string(trim(format("{} {}", decoded.mnemonic, decoded.op_str))),
                         target_of(decoded)});
    } else {
      std::string text = ".byte";
      for (const char byte : code.substr(0, length))
        append(text, " {:#04x}", static_cast<unsigned char>(byte));
      listing.push_back({address, std::move(text)});
    }
    address += length;
    code.remove_prefix(length);
  }
  return listing;
}

}  // namespace pmukit::profile
