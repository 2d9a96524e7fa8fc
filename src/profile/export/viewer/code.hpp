// The instructions and the lines of source that a page holds: those of the hottest functions, up to a size.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <tuple>
#include <vector>

#include "profile/export/timeline.hpp"

namespace pmukit::profile {

enum class InstructionId : std::uint32_t {};
/// A frame, and the frames that it is inlined in.
enum class InlineChainId : std::uint32_t {};

struct CodeOptions {
  Naming naming;
  std::string root;  // What sources are sought under.
  bool sources = true;
};

class EmbeddedCode {
 public:
  struct ListedInstruction {
    std::uint64_t address = 0;
    std::string text;
    InlineChainId chain{};
  };
  struct Excerpt {
    std::string absence;  // Why it has no lines.
    std::map<std::uint32_t, std::string> lines;
  };

  explicit EmbeddedCode(CodeOptions options) : options_(std::move(options)) {}

  /// Takes what a recording adds, while its stream is open. The frames of instructions join the profile's.
  void add(const SampledCode& code, Profile& profile, std::int64_t recorded_at);

  Table<InstructionId, ListedInstruction> instructions;  // One symbol's after another's.
  std::vector<InstructionId> listings;                   // Where each symbol's start.
  Sequences<InlineChainId, FrameId> chains;              // Innermost first.
  Table<SiteId, InstructionId> sites;                    // None if its symbol is not listed.
  std::map<std::string, Excerpt, std::less<>> excerpts;  // By the name that frames have for the file.

 private:
  using Listing = std::pair<InstructionId, InstructionId>;  // Its first instruction, and its end.

  void add_listings(const SampledCode& code, Frames& frames);
  Listing list(const Location& location, const std::vector<std::uint64_t>& sampled, Frames& frames);
  void add_excerpts(const SampledCode& code, const Profile& profile, std::int64_t recorded_at);

  CodeOptions options_;
  /// By the binary's path and build id, and the symbol's address.
  std::map<std::tuple<std::string, std::string, std::uint64_t>, Listing> listed_;
  std::size_t source_bytes_ = 0;
};

}  // namespace pmukit::profile
