#include "profile/annotate/annotation.hpp"

#include <unordered_map>

#include "base/format.hpp"
#include "profile/annotate/disassembly.hpp"
#include "profile/stream/event_names.hpp"

namespace pmukit::profile {
namespace {

using Hits = std::unordered_map<const Location*, Weight>;

/// The events of a profile without samples, so that `annotate` merges and finds them as `report` does.
Result<std::pair<std::string, Hits>> read_hits(SampleStream& stream, std::string_view name, Weight& total) {
  Profile profile{{.merges_core_types = EventName(name).core_pmu.empty()}};
  const std::vector<EventId> matches = profile.match_events(stream.events());
  const std::vector<EventId> chosen = PMUKIT_TRY(profile.find_events(name));
  Table<EventId, Hits> hits(profile.events.size());
  while (const Sample* sample = stream.next()) {
    const EventId event = matches[static_cast<std::size_t>(sample->event - stream.events().data())];
    profile.events[event].total += {1, sample->period + sample->period_cut_off};
    if (sample->selected) hits[event][&stream.location()] += {1, sample->period};
  }
  PMUKIT_TRY(stream.status());
  const auto sampled = std::ranges::find_if(chosen, [&](EventId id) { return !hits[id].empty(); });
  if (sampled == chosen.end())
    return fail(ErrorKind::bad_input, "no sample is left to show", {}, stream.recording().name());
  total = profile.events[*sampled].total;
  return std::pair(profile.events[*sampled].name, std::move(hits[*sampled]));
}

/// The name of the function that is inlined at a location and that `patterns` admit; empty if there is none.
std::string inlined_match(const Location& location, const Patterns& patterns) {
  if (!location.binary->elf) return {};
  for (const SourceFrame& frame : location.binary->elf->source_frames(location.address, true, false)) {
    if (frame.inlined != nullptr &&
        (patterns.admit(frame.inlined) || patterns.admit(demangle(frame.inlined))))
      return frame.inlined;
  }
  return {};
}

/// Says where a jump leads, as objdump does.
void name_target(std::string& text, const Binary& binary, std::uint64_t target, bool demangles) {
  const Symbol* symbol = find_symbol(binary.symbols, target);
  if (symbol == nullptr) return;
  append(text, " <{}", demangles ? demangle(symbol->name) : symbol->name);
  text += target == symbol->start ? ">" : format("+{:#x}>", target - symbol->start);
}

}  // namespace

Result<SampledFunctions> find_sampled_functions(SampleStream& stream, const Frames& frames,
                                                std::string_view event, const FrameFilter& filter) {
  SampledFunctions found;
  auto [name, hits] = PMUKIT_TRY(read_hits(stream, event, found.total));
  found.event = std::move(name);
  std::map<std::pair<const Symbol*, std::string>, SampledFunction> functions;
  for (const auto& [location, weight] : hits) {
    const FrameId frame = location->frames.back();
    if (location->symbol == nullptr || !FrameFilter{.dsos = filter.dsos}.admits(frames, frame)) continue;
    const bool is_named =
        filter.symbols.admit(frames.symbol(frame)) || filter.symbols.admit(location->symbol->name);
    const std::string inlined = is_named ? "" : inlined_match(*location, filter.symbols);
    if (!is_named && inlined.empty()) continue;
    SampledFunction& function = functions[{location->symbol, inlined}];
    if (function.hits.empty())
      function = {location->binary, location->symbol, std::string(frames.symbol(frame)), inlined};
    function.hits[location->address] += weight;
    function.weight += weight;
  }
  for (auto& [key, function] : functions) found.functions.push_back(std::move(function));
  std::ranges::sort(found.functions, [](const SampledFunction& a, const SampledFunction& b) {
    return std::tie(b.weight.period, a.name, a.symbol->start) <
           std::tie(a.weight.period, b.name, b.symbol->start);
  });
  return found;
}

Result<std::vector<AnnotatedInstruction>> annotate(const SampledFunction& function, bool demangles) {
  ElfFile* elf = function.binary->elf.get();
  const Symbol& symbol = *function.symbol;
  const std::string_view code = elf != nullptr ? elf->code(symbol.start, symbol.end) : "";
  if (code.empty()) {
    return fail(
        ErrorKind::unsupported,
        format("{} is in {}, whose instructions are in no file", function.name, function.binary->path),
        "`pmukit script -F ip,sym,symoff` gives the sampled offsets");
  }
  std::vector<std::uint64_t> sampled;
  for (const auto& [address, weight] : function.hits) sampled.push_back(address);
  const GElf_Ehdr header = elf->header();
  std::vector<AnnotatedInstruction> lines;
  for (Instruction& instruction : PMUKIT_TRY(disassemble(
           header.e_machine, header.e_ident[EI_DATA] == ELFDATA2MSB, code, symbol.start, sampled))) {
    std::vector<SourceFrame> frames = elf->source_frames(instruction.address, true, true);
    const auto is_wanted = [&](const SourceFrame& frame) {
      return frame.inlined != nullptr && frame.inlined == function.inlined;
    };
    if (!function.inlined.empty() && std::ranges::none_of(frames, is_wanted)) continue;
    if (instruction.target != 0)
      name_target(instruction.text, *function.binary, instruction.target, demangles);
    const SourceFrame inner = frames[0];
    const auto hit = function.hits.find(instruction.address);
    lines.push_back({instruction.address, std::move(instruction.text),
                     inner.file != nullptr ? inner.file : "", inner.line,
                     inner.inlined == nullptr ? ""
                     : demangles              ? demangle(inner.inlined)
                                              : inner.inlined,
                     hit != function.hits.end() ? hit->second : Weight(), std::move(frames)});
  }
  return lines;
}

}  // namespace pmukit::profile
