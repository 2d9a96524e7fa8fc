// Reads the samples of a perf.data file in order of time, with their code named. Link with pmukit::samples,
// which is a library of its own because it needs elfutils.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "pmukit/export.h"
#include "pmukit/result.hpp"

namespace pmukit {

struct SampleOptions {
  bool stacks = true;   // Else a sample has only its own location.
  bool inlines = true;  // Inlined functions are frames.
  bool lines = false;   // Frames have their lines of source.
  bool demangle = true;
  bool switches = false;  // Context switches come too.
  std::string symfs;      // Binaries are sought under this folder.
  std::string kallsyms;   // A copy of the recorded kernel's /proc/kallsyms.
};

/// An instruction. It lives as long as its reader.
struct CodeLocation {
  struct Frame {
    std::string_view function;  // In brackets if it has no name: "[unknown]", "[truncated]".
    std::string_view source;    // "path:line"; empty if unknown or not asked for.
    bool inlined = false;
  };
  std::string_view binary;
  std::uint64_t address = 0;  // As the binary's symbols count.
  std::vector<Frame> frames;  // What was inlined there, innermost first, and then the symbol.
};

struct Sample {
  enum class Kind : std::uint8_t { sample, switch_in, switch_out, preempted };
  struct Branch {
    const CodeLocation* from = nullptr;
    const CodeLocation* to = nullptr;
    std::optional<bool> mispredicted;
    std::optional<std::uint16_t> cycles;  // Since the branch before.
  };

  Kind kind = Kind::sample;
  std::string_view event;
  /// The events that it stands for. A group's leader gives a sample for each member, with that member's
  /// increase.
  std::uint64_t period = 0;
  std::string_view comm;
  // A field that wasn't recorded has no value.
  std::optional<std::uint32_t> pid, tid, cpu;
  std::optional<std::uint64_t> time;  // In nanoseconds.
  std::optional<std::uint64_t> ip, data_address, physical_address, weight;
  std::optional<std::uint64_t> data_source;  // A perf_mem_data_src.
  std::vector<const CodeLocation*> stack;    // Its own, and then its callers'. Empty for a context switch.
  std::vector<Branch> branches;              // The latest first.
  std::string_view raw;                      // A tracepoint's fields.
};

/// Its memory doesn't grow with the number of samples. One thread may use it at a time.
class PMUKIT_EXPORT SampleReader {
 public:
  static Result<SampleReader> open(const std::string& path, const SampleOptions& options = {});
  SampleReader(SampleReader&&) noexcept;
  SampleReader& operator=(SampleReader&&) noexcept;
  ~SampleReader();

  /// Null at the end. The sample is good until the next call.
  Result<const Sample*> next();
  /// What is known so far to be missing: lost samples, a file cut short, binaries that have changed.
  [[nodiscard]] const std::vector<std::string>& notes() const;

 private:
  struct State;
  explicit SampleReader(std::unique_ptr<State> state);
  std::unique_ptr<State> state_;
};

}  // namespace pmukit
