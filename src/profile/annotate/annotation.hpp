// The samples of functions, instruction by instruction.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "profile/aggregate/profile.hpp"

namespace pmukit::profile {

struct SampledFunction {
  Binary* binary = nullptr;  // The stream owns it, and the next.
  const Symbol* symbol = nullptr;
  std::string name;
  /// If not empty, only the code of this function counts, where it is inlined in `symbol`.
  std::string inlined;
  std::map<std::uint64_t, Weight> hits;  // By address.
  Weight weight;
};

struct SampledFunctions {
  std::string event;
  Weight total;
  std::vector<SampledFunction> functions;  // Heaviest first.
};

/// Reads the whole of a stream, for the first of the events of that name that has samples. The filter's
/// symbols may be inlined ones.
Result<SampledFunctions> find_sampled_functions(SampleStream& stream, const Frames& frames,
                                                std::string_view event, const FrameFilter& filter);

struct AnnotatedInstruction {
  std::uint64_t address = 0;
  std::string text;
  std::string file;  // Empty if unknown.
  std::uint64_t line = 0;
  std::string inlined;  // The innermost function that is inlined here, if any.
  Weight weight;
  std::vector<SourceFrame> frames;  // All that is inlined here, innermost first, and then the symbol.
};

Result<std::vector<AnnotatedInstruction>> annotate(const SampledFunction& function, bool demangles);

}  // namespace pmukit::profile
