#include "tools/import/oprofile.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <unordered_map>

#include "base/format.hpp"
#include "base/text.hpp"
#include "tools/import/paths.hpp"
#include "tools/import/sources.hpp"

namespace pmukit::import {
namespace {

constexpr int kDeepestInclude = 16;
constexpr std::size_t kMostMasks = 256;
constexpr std::size_t kMostSets = 8;
constexpr int kMostIncludes = 256;
constexpr std::size_t kMostOprofileRows = 1'000'000;

struct SourceLine {
  std::string text;
  catalog::Origin origin;

  [[nodiscard]] Failure fault(std::string cause, std::string remedy = {}) const {
    return fail(ErrorKind::bad_input, std::move(cause), std::move(remedy), origin.text());
  }
};

struct MaskEntry {
  std::uint64_t value = 0;
  std::string name;  // Only an entry with `extra:` has one.
  std::string text;
  std::vector<catalog::DraftTerm> extra;
  bool precise = false;
};

struct MaskSet {
  std::string default_mask;  // A number, or an entry's name.
  std::vector<MaskEntry> entries;
  SourceLine header;
};

using MaskSets = std::unordered_map<std::string, MaskSet>;
using Tags = std::map<std::string, std::string, std::less<>>;

/// Removes the first word from `text`, and returns it.
std::string_view take_word(std::string_view& text) {
  text = trim(text);
  const auto length =
      static_cast<std::size_t>(std::find_if(text.begin(), text.end(), is_space) - text.begin());
  const std::string_view word = text.substr(0, length);
  text = trim(text.substr(length));
  return word;
}

/// The folder ARCH/CPU of the tree that `folder` is in.
std::string beside(const std::string& folder, std::string_view target) {
  return format("{}/{}", folder_of(folder_of(real_path(folder))), target);
}

/// A file's lines, with those that it includes, and without comments.
class IncludingReader {
 public:
  IncludingReader(const TextReader& read, std::string file) : read_(read), file_(std::move(file)) {}

  Result<void> add(const std::string& folder, int depth = 0) {
    const std::string path = folder + "/" + file_;
    const std::string text = PMUKIT_TRY(read_(path));
    std::uint32_t number = 0;
    for (const std::string_view raw : lines(text)) {
      SourceLine line{std::string(trim(raw)), {path, ++number}};
      if (line.text.empty() || line.text.front() == '#') continue;
      if (const auto [tag, target] = cut(line.text, ':'); same_name(tag, "include")) {
        PMUKIT_TRY(include(line, folder, trim(target), depth));
      } else {
        lines_.push_back(std::move(line));
      }
    }
    return {};
  }

  [[nodiscard]] const std::vector<SourceLine>& all() const { return lines_; }

 private:
  Result<void> include(const SourceLine& line, const std::string& folder, std::string_view target,
                       int depth) {
    const auto parts = split(target, '/');
    if (parts.empty() || std::find(parts.begin(), parts.end(), "..") != parts.end()) {
      return line.fault(format("can't include '{}'", target), "name a folder of the tree, as ARCH/CPU");
    }
    if (depth >= kDeepestInclude || ++includes_ > kMostIncludes) {
      return line.fault(format("'{}' includes itself, or includes nest too deeply", target));
    }
    const std::string included = beside(folder, target);
    if (const auto text = read_(included + "/" + file_); !text) {
      return line.fault(format("can't include '{}': {}", target, text.error().message()));
    }
    return add(included, depth + 1);
  }

  const TextReader& read_;
  std::string file_;
  std::vector<SourceLine> lines_;
  int includes_ = 0;
};

/// Reads TAG:VALUE words, up to the colon that starts a description, which is left in `rest`.
Result<Tags> read_tags(const SourceLine& line, std::string_view& rest, std::string_view known) {
  const auto allowed = split(known, ' ');
  Tags tags;
  while (!rest.empty() && rest.front() != ':') {
    const std::string_view word = take_word(rest);
    const auto [written, value] = cut(word, ':');
    const std::string tag = to_lower(written);
    if (value.empty() || std::find(allowed.begin(), allowed.end(), tag) == allowed.end()) {
      return line.fault(format("can't read '{}'", word),
                        "expected TAG:VALUE, with one of " + join(allowed, ", "));
    }
    if (!tags.emplace(tag, value).second) return line.fault(format("'{}:' is given twice", tag));
  }
  rest = trim(rest.substr(std::min<std::size_t>(1, rest.size())));
  return tags;
}

/// OProfile reads codes as hexadecimal, with or without 0x.
Result<std::uint64_t> read_hex(const SourceLine& line, std::string_view text) {
  const auto value = parse_unsigned(same_name(text.substr(0, 2), "0x") ? text.substr(2) : text, 16);
  if (!value) return line.fault(format("'{}' is no hexadecimal number of at most 64 bits", text));
  return *value;
}

Result<MaskEntry> read_mask_entry(const SourceLine& line) {
  std::string_view rest = line.text;
  MaskEntry entry{.value = PMUKIT_TRY(read_hex(line, take_word(rest)))};
  if (same_name(rest.substr(0, 6), "extra:")) {
    for (const std::string_view flag : split(take_word(rest).substr(6), ',')) {
      const auto [written, value] = cut(flag, '=');
      const std::string field = to_lower(written);
      if (field == "cmask") {
        entry.extra.push_back({field, PMUKIT_TRY(read_hex(line, value))});
      } else if (value.empty() && (field == "edge" || field == "any" || field == "inv")) {
        entry.extra.push_back({field, 1});
      } else if (field == "pebs") {
        entry.precise = true;
      } else {
        return line.fault(format("unknown flag '{}'", flag),
                          "the flags are edge, any, inv, cmask=HEX and pebs");
      }
    }
    entry.name = take_word(rest);
    if (entry.name.empty()) return line.fault("a mask with 'extra:' needs a name");
  }
  entry.text = rest;
  return entry;
}

Result<MaskSets> read_mask_sets(const std::vector<SourceLine>& source) {
  MaskSets sets;
  MaskSet* current = nullptr;
  for (const SourceLine& line : source) {
    std::string_view rest = line.text;
    if (std::string_view ahead = rest; take_word(ahead).find(':') == std::string_view::npos) {
      if (current == nullptr) return line.fault("a mask comes before any 'name:' line");
      if (current->entries.size() == kMostMasks)
        return line.fault(format("a set has more than {} masks", kMostMasks));
      current->entries.push_back(PMUKIT_TRY(read_mask_entry(line)));
      continue;
    }
    Tags tags = PMUKIT_TRY(read_tags(line, rest, "name type default"));
    if (tags.size() != 3) return line.fault("a set of masks needs 'name:', 'type:' and 'default:'");
    if (const std::string type = to_lower(tags["type"]);
        type != "mandatory" && type != "exclusive" && type != "bitmask") {
      return line.fault(format("unknown type '{}'", type), "the types are mandatory, exclusive and bitmask");
    }
    const auto [place, is_new] = sets.emplace(to_lower(tags["name"]), MaskSet{tags["default"], {}, line});
    if (!is_new) {
      return line.fault(format("the masks '{}' are already defined at {}", tags["name"],
                               place->second.header.origin.text()));
    }
    current = &place->second;
  }
  return sets;
}

std::set<std::string> ambiguous_masks(const std::vector<const MaskSet*>& sets) {
  std::map<std::string, const MaskEntry*> first;
  std::set<std::string> ambiguous;
  for (const MaskSet* set : sets) {
    for (const MaskEntry& entry : set->entries) {
      const auto& [name, other] = *first.emplace(to_lower(entry.name), &entry).first;
      if (!name.empty() && (other->value != entry.value || other->extra != entry.extra))
        ambiguous.insert(name);
    }
  }
  return ambiguous;
}

Result<MaskEntry> default_entry(const MaskSet& set) {
  for (const MaskEntry& entry : set.entries) {
    if (same_name(entry.name, set.default_mask)) return entry;
  }
  const Result<std::uint64_t> value = read_hex(set.header, set.default_mask);
  if (!value) return set.header.fault(format("the default '{}' is none of these masks", set.default_mask));
  return MaskEntry{.value = *value};
}

class OprofileTable {
 public:
  OprofileTable(catalog::Draft& draft, const MaskSets& masks, const std::string& model, bool power)
      : draft_(draft), masks_(masks), table_{.model = model, .source = "oprofile"}, power_(power) {}

  Result<void> add_line(const SourceLine& line) {
    std::string_view text = line.text;
    Tags tags = PMUKIT_TRY(read_tags(line, text, "event counters ext um minimum filter name"));
    for (const std::string_view needed : {"event", "um", "name"}) {
      if (!tags.contains(needed)) return line.fault(format("the event has no '{}:'", needed));
    }
    catalog::DraftEvent event{.name = tags["name"], .description = std::string(text), .origin = line.origin};
    if (tags.contains("ext")) {
      draft_.notes.push_back(format("{}: {} is left out: it needs OProfile's '{}' extension",
                                    line.origin.text(), event.name, tags["ext"]));
      return {};
    }
    event.terms.push_back({"event", PMUKIT_TRY(read_hex(line, tags["event"]))});
    if (tags.contains("minimum")) {
      const auto minimum = parse_unsigned(tags["minimum"], 10);
      if (!minimum) return line.fault(format("the minimum '{}' is no number", tags["minimum"]));
      event.attributes.push_back({"MinimumPeriod", std::to_string(*minimum)});
    }
    // A POWER code names its own counter, and "cpuid" stands for all of them.
    if (!power_ && tags.contains("counters") && !same_name(tags["counters"], "cpuid")) {
      event.attributes.push_back({"Counter", tags["counters"]});
    }
    return add_masks(line, event, tags["um"]);
  }

  void finish() { draft_.tables.push_back(std::move(table_)); }

 private:
  Result<void> add_masks(const SourceLine& line, const catalog::DraftEvent& event, std::string_view names) {
    std::vector<const MaskSet*> sets;
    MaskEntry defaults;
    for (const std::string_view name : split(names, ',')) {
      const auto found = masks_.find(to_lower(name));
      if (found == masks_.end()) return line.fault(format("unit_masks has no masks named '{}'", name));
      if (sets.size() == kMostSets)
        return line.fault(format("an event has more than {} sets of masks", kMostSets));
      sets.push_back(&found->second);
      MaskEntry entry = PMUKIT_TRY(default_entry(found->second));
      entry.value |= defaults.value;
      defaults = std::move(entry);
    }
    PMUKIT_TRY(add_row(line, event, defaults));
    const std::set<std::string> ambiguous = ambiguous_masks(sets);
    if (!ambiguous.empty()) {
      draft_.notes.push_back(format("{}: left out {}'s masks named {}, since each name has several values",
                                    line.origin.text(), event.name, join(ambiguous, ", ")));
    }
    for (const MaskSet* set : sets) {
      for (const MaskEntry& entry : set->entries) {
        if (entry.name.empty() || ambiguous.contains(to_lower(entry.name))) continue;
        catalog::DraftEvent named = event;
        named.name += "." + entry.name;
        if (!entry.text.empty()) named.description = entry.text;
        PMUKIT_TRY(add_row(line, std::move(named), entry));
      }
    }
    return {};
  }

  Result<void> add_row(const SourceLine& line, catalog::DraftEvent event, const MaskEntry& mask) {
    if (++rows_ > kMostOprofileRows) return line.fault(format("there are over {} events", kMostOprofileRows));
    if (power_) {
      // OProfile's codes have 32 bits; on POWER a mask holds the bits above them.
      if (mask.value >> 32 != 0) return line.fault(format("the mask {} is too wide", hex(mask.value)));
      event.terms.front().value |= mask.value << 32;
    } else if (mask.value != 0) {
      event.terms.push_back({"umask", mask.value});
    }
    event.terms.insert(event.terms.end(), mask.extra.begin(), mask.extra.end());
    if (mask.precise) event.attributes.push_back({"PEBS", "2"});
    const auto [place, is_new] = places_.emplace(to_lower(event.name), table_.events.size());
    if (is_new) {
      table_.events.push_back(std::move(event));
    } else if (const auto& first = table_.events[place->second]; first.terms != event.terms) {
      draft_.notes.push_back(format("{}: {} keeps the other code that it has at {}", line.origin.text(),
                                    event.name, first.origin.text()));
    }
    return {};
  }

  catalog::Draft& draft_;
  const MaskSets& masks_;
  catalog::DraftTable table_;
  bool power_;
  std::unordered_map<std::string, std::size_t> places_;
  std::size_t rows_ = 0;
};

}  // namespace

Result<void> read_oprofile(catalog::Draft& draft, const std::string& folder, const std::string& model,
                           const TextReader& read) {
  IncludingReader events(read, "events");
  IncludingReader masks(read, "unit_masks");
  PMUKIT_TRY(events.add(folder));
  PMUKIT_TRY(masks.add(folder));
  const MaskSets sets = PMUKIT_TRY(read_mask_sets(masks.all()));
  const std::string real = real_path(folder);
  const auto folders = split(real, '/');
  const bool power = model.starts_with("power") ||
                     (!folders.empty() && folders.back().starts_with("power")) ||
                     (folders.size() > 1 && folders[folders.size() - 2].starts_with("ppc"));
  OprofileTable table(draft, sets, model, power);
  for (const SourceLine& line : events.all()) PMUKIT_TRY(table.add_line(line));
  table.finish();
  add_source(draft, {"oprofile", "unknown", "GPL-2.0"});
  return {};
}

}  // namespace pmukit::import
