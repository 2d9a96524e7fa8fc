#include "cli/top/helper/listing.hpp"

#include <sys/stat.h>

#include <algorithm>

#include "base/format.hpp"
#include "base/text.hpp"
#include "base/utf8.hpp"
#include "profile/annotate/sources.hpp"

namespace pmukit::commands {
namespace {

std::uint64_t start_of(const profile::Location& location) {
  return location.symbol != nullptr ? location.symbol->start : 0;
}

}  // namespace

void Listing::add_interval(const LiveProfile& live) {
  const profile::Frames& frames = live.profile().frames;
  std::vector<std::pair<const profile::Location*, profile::Weight>> own;
  std::map<std::uint64_t, std::uint64_t> periods;  // By symbol.
  for (const auto& [location, weight] : live.hits()[event_]) {
    if (location->frames.back() != function_) continue;
    own.emplace_back(location, weight);
    periods[start_of(*location)] += weight.period;
  }
  if (own.empty()) return;
  const profile::Location& busiest =
      *std::ranges::max(own, {}, [&](const auto& hit) { return periods[start_of(*hit.first)]; }).first;
  const std::uint64_t start = start_.value_or(start_of(busiest));
  for (const auto& [location, weight] : own) {
    if (start_of(*location) != start) continue;
    hits_[location->address] += weight;
    total_ += weight;
  }
  if (!std::exchange(start_, start)) read_code(busiest, frames);
}

void Listing::read_code(const profile::Location& location, const profile::Frames& frames) {
  const profile::SampledFunction function{
      location.binary, location.symbol, std::string(frames.symbol(function_)), {}, hits_};
  const Result<std::vector<profile::AnnotatedInstruction>> code =
      location.symbol != nullptr ? annotate(function, true)
                                 : fail(ErrorKind::unsupported, "this code has no symbol");
  if (!code) {
    why_no_code_ = code.error().cause + ", so only the sampled addresses are listed";
    return;
  }
  // A source that is newer than its binary is no longer what was compiled.
  struct stat binary {};
  profile::Sources sources({}, stat(location.binary->path.c_str(), &binary) == 0
                                   ? profile::nanoseconds(binary.st_mtim)
                                   : INT64_MAX);
  const profile::AnnotatedInstruction* last = nullptr;
  for (const profile::AnnotatedInstruction& each : *code) {
    Line& line = lines_.emplace_back(Line{each.address, utf8::printable(each.text)});
    const bool goes_on = last != nullptr && last->line == each.line && last->file == each.file;
    last = &each;
    if (each.file.empty() || goes_on) continue;
    const profile::SourceFile& file = sources.file(each.file, *location.binary, each.address);
    line.place = format("{}:{}", each.file, each.line);
    line.source =
        utf8::printable(format("{}:{}{}  {}", each.file.substr(each.file.rfind('/') + 1), each.line,
                               each.inlined.empty() ? "" : format(" ({})", each.inlined),
                               each.line - 1 < file.lines.size() ? trim(file.lines[each.line - 1]) : ""));
  }
}

Grid Listing::grid(const profile::Profile& profile) const {
  const std::string name = utf8::printable(profile.frames.symbol(function_));
  Grid grid{.title = utf8::printable(
                format("{} samples in {} of {}", total_.samples, name, profile.frames.dso(function_))),
            .heading = "CODE",
            .page = format("annotation {} {}", number_of(function_), start_.has_value()),
            .columns = {{"line", "%", 5}, {"self", "%", 5}, {"samples", "", 7}},
            .has_fixed_order = true,
            .start = 0,
            .labels_come_last = true,
            .keys = "Esc back  up, down scroll"};
  if (!start_) grid.legend.push_back(format("{} has had no sample of its own yet", name));
  if (!why_no_code_.empty()) grid.legend.push_back(utf8::printable(why_no_code_));

  const auto weight_at = [&](std::uint64_t address) {
    return hits_.contains(address) ? hits_.at(address) : profile::Weight();
  };
  const auto share = [&](const profile::Weight& weight) {
    return weight.samples == 0 ? Grid::Cell() : Grid::Cell::percent(weight.percent_of(total_));
  };
  std::uint64_t most = 0;
  const auto add_instruction = [&](std::uint64_t address, std::string_view text) {
    const profile::Weight weight = weight_at(address);
    if (weight.period > most) grid.start = grid.lines.size();
    most = std::max(most, weight.period);
    grid.lines.push_back(
        {format("  {:x}  {}", address, text),
         {{}, share(weight), weight.samples == 0 ? Grid::Cell() : Grid::Cell::whole(weight.samples)}});
  };
  std::map<std::string_view, profile::Weight> by_place;
  std::string_view place;
  for (const Line& line : lines_) {
    if (!line.place.empty()) place = line.place;
    by_place[place] += weight_at(line.address);
  }
  for (const Line& line : lines_) {
    if (!line.place.empty()) grid.lines.push_back({line.source, {share(by_place[line.place]), {}, {}}});
    add_instruction(line.address, line.instruction);
  }
  if (!lines_.empty()) return grid;
  for (const auto& [address, weight] : hits_)
    add_instruction(address, start_ != 0 ? format("{}+{:#x}", name, address - start_.value_or(0)) : "");
  return grid;
}

}  // namespace pmukit::commands
