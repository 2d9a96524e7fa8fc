#include "profile/export/viewer/code.hpp"

#include <set>

#include "base/format.hpp"
#include "profile/annotate/annotation.hpp"
#include "profile/annotate/sources.hpp"
#include "profile/export/labels.hpp"

namespace pmukit::profile {
namespace {

// No further function is added past these. Compressed, each limit is about half a megabyte.
constexpr std::size_t kMostInstructions = 80'000;
constexpr std::size_t kMostSourceBytes = 2'000'000;

constexpr std::uint32_t kContextLines = 8;
/// Two lines of a function that are this close bring along those between them.
constexpr std::uint32_t kLongestGap = 100;
constexpr std::size_t kLongestLine = 400;

std::string with_tabs_expanded(std::string_view line) {
  constexpr std::size_t kTabStop = 8;
  std::string out;
  for (const char c : line) c == '\t' ? out.append(kTabStop - out.size() % kTabStop, ' ') : out += c;
  return out;
}

/// The items of a map, those with the most samples first.
template <class Map>
std::vector<const typename Map::mapped_type*> hottest_first(const Map& map) {
  std::vector<const typename Map::mapped_type*> items;
  items.reserve(map.size());
  for (const auto& [key, item] : map) items.push_back(&item);
  std::ranges::stable_sort(items, std::greater(), &Map::mapped_type::samples);
  return items;
}

}  // namespace

void EmbeddedCode::add(const SampledCode& code, Profile& profile, std::int64_t recorded_at) {
  if (options_.sources) add_excerpts(code, profile, recorded_at);
  add_listings(code, profile.frames);
}

void EmbeddedCode::add_listings(const SampledCode& code, Frames& frames) {
  struct SampledSymbol {
    std::uint64_t samples = 0;
    std::vector<std::size_t> sites;
  };
  std::map<std::tuple<std::string_view, std::uint64_t, const Symbol*>, SampledSymbol> symbols;
  for (std::size_t i = 0; i < code.sites.size(); ++i) {
    const Location& location = *code.sites[i].location;
    if (location.symbol == nullptr || !location.binary->elf) continue;
    SampledSymbol& symbol = symbols[{location.binary->path, location.symbol->start, location.symbol}];
    symbol.samples += code.sites[i].samples;
    symbol.sites.push_back(i);
  }

  sites.resize(number_of(code.first_site) + code.sites.size(), kNone<InstructionId>);
  for (const SampledSymbol* symbol : hottest_first(symbols)) {
    std::vector<std::uint64_t> sampled;
    sampled.reserve(symbol->sites.size());
    for (const std::size_t site : symbol->sites) sampled.push_back(code.sites[site].location->address);
    const auto [first, end] = list(*code.sites[symbol->sites[0]].location, sampled, frames);
    const std::span listing(instructions.data() + number_of(first), instructions.data() + number_of(end));
    for (std::size_t i = 0; i < sampled.size(); ++i) {
      const auto after = std::ranges::upper_bound(listing, sampled[i], {}, &ListedInstruction::address);
      if (after == listing.begin()) continue;
      sites[static_cast<SiteId>(number_of(code.first_site) + symbol->sites[i])] =
          static_cast<InstructionId>(&after[-1] - instructions.data());
    }
  }
}

EmbeddedCode::Listing EmbeddedCode::list(const Location& location, const std::vector<std::uint64_t>& sampled,
                                         Frames& frames) {
  Binary& binary = *location.binary;
  const auto [entry, is_new] =
      listed_.try_emplace({binary.path, binary.elf->build_id(), location.symbol->start});
  if (!is_new || instructions.size() >= kMostInstructions) return entry->second;
  SampledFunction function{&binary, location.symbol};
  for (const std::uint64_t address : sampled) function.hits[address] = {};
  Result<std::vector<AnnotatedInstruction>> listing = annotate(function, options_.naming.demangle);
  if (!listing) return entry->second;

  const Frame holder = frames[location.frames.back()];
  std::map<const char*, NameId> inlined_names = {{nullptr, holder.symbol}};
  const auto frame_of = [&](const SourceFrame& source) {
    const auto [name, is_unnamed] = inlined_names.try_emplace(source.inlined);
    if (is_unnamed)
      name->second = frames.names.add(options_.naming.demangle ? demangle(source.inlined) : source.inlined);
    const std::string line =
        source.file != nullptr ? format("{}:{}", source.file, source.line) : std::string(kUnknown);
    return frames.add({name->second, holder.path, frames.names.add(line), false, source.inlined != nullptr});
  };
  listings.push_back(instructions.end_id());
  const std::string own_target = format(" <{}+", frames.names[holder.symbol]);
  std::vector<FrameId> chain;
  for (AnnotatedInstruction& instruction : *listing) {
    if (!options_.naming.inlines)
      instruction.frames = binary.elf->source_frames(instruction.address, false, true);
    // A jump within the symbol needs only its offset, and a C++ name may be hundreds of characters long.
    if (const std::size_t at = instruction.text.find(own_target); at != std::string::npos)
      instruction.text.replace(at, own_target.size(), " <+");
    chain.clear();
    for (const SourceFrame& source : instruction.frames) chain.push_back(frame_of(source));
    instructions.push_back({instruction.address, std::move(instruction.text), chains.add(0, chain)});
  }
  return entry->second = {listings.back(), instructions.end_id()};
}

void EmbeddedCode::add_excerpts(const SampledCode& code, const Profile& profile, std::int64_t recorded_at) {
  const Frames& frames = profile.frames;
  Table<FrameId, std::uint64_t> samples(number_of(frames.end_id()));
  for (StackId stack = code.first_stack; stack != profile.stacks.end_id(); ++stack) {
    for (const FrameId frame : profile.stacks[stack]) samples[frame] += profile.weights[stack].samples;
  }
  struct SampledLines {
    std::uint64_t samples = 0;
    std::string file;
    const Location* location = nullptr;
    std::set<std::uint32_t> lines;
  };
  std::map<std::pair<NameId, std::string_view>, SampledLines> functions;
  for (const auto& [frame, location] : code.frames) {
    const SourceLine place = source_line_of(frames, frame);
    if (place.line == 0) continue;
    SampledLines& function = functions[{frames[frame].symbol, place.file}];
    if (function.lines.empty()) function = {0, std::string(place.file), location};
    function.samples += samples[frame];
    function.lines.insert(place.line);
  }

  Sources sources(options_.root, recorded_at);
  for (const SampledLines* function : hottest_first(functions)) {
    if (source_bytes_ >= kMostSourceBytes) break;
    const SourceFile& file =
        sources.file(function->file, *function->location->binary, function->location->address);
    Excerpt& excerpt = excerpts[function->file];
    if (file.lines.empty())
      excerpt.absence = file.has_changed ? "has changed since the recording" : "was not found";
    std::uint32_t last = 0;
    for (const std::uint32_t line : function->lines) {
      const bool is_near = last != 0 && line - last <= kLongestGap;
      const std::size_t end = std::min(std::size_t{line} + kContextLines, file.lines.size());
      for (std::uint32_t number = is_near ? last : line - std::min(line - 1, kContextLines); number <= end;
           ++number) {
        const auto [text, is_new] = excerpt.lines.try_emplace(number);
        if (!is_new) continue;
        text->second = with_tabs_expanded(file.lines[number - 1].substr(0, kLongestLine));
        source_bytes_ += text->second.size();
      }
      last = line;
    }
  }
}

}  // namespace pmukit::profile
