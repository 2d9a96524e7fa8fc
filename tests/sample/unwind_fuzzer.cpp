// The input is an ELF file, a section of call-frame information, an expression, and the stack to unwind.
#include "profile/unwind/expression.hpp"
#include "profile/unwind/mender.hpp"

namespace {

using namespace pmukit::unwind;

class FuzzedCode final : public Code {
 public:
  explicit FuzzedCode(std::string_view bytes)
      : bytes_(bytes), frames_("python", CallFrames::reader_of(bytes)) {}
  CodeInfo at(std::uint64_t address) override { return frames_.at(address % (bytes_.size() + 1)); }
  Word instructions_at(std::uint64_t address) override { return Memory{0, bytes_}.load(address); }

 private:
  std::string_view bytes_;
  CallFrames frames_;
};

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string_view bytes(reinterpret_cast<const char*>(data), size);
  const CfiSection section = CfiSection::debug_frame(std::string(bytes));
  for (std::uint64_t address = 1; address < 64; address += 7) static_cast<void>(section.row_at(address));

  FuzzedCode code(bytes);
  const std::function read_live = [&](std::uint64_t, std::size_t) { return std::string(bytes); };
  std::vector<Frame> frames;
  for (const char* name : {"x86_64", "aarch64"}) {
    const Architecture& architecture = *Architecture::named(name);
    Mender mender;
    for (std::uint64_t counter = 0; counter < size; counter += size / 8 + 1) {
      Registers registers;
      registers.set(architecture.stack_pointer, 0);
      registers.set(architecture.program_counter(), counter);
      if (counter % 2 == 0) registers.set(architecture.frame_pointer, 16);
      static_cast<void>(evaluate(bytes.substr(counter), counter, registers, {{0, bytes}}));
      mender.unwind(architecture, code, registers, bytes.substr(0, 256), {{}, counter, read_live}, frames);
    }
  }
  return 0;
}
