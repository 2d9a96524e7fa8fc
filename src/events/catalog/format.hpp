// The layout of a catalog file: a header, a directory, and sections of fixed-size records that refer to each
// other by index. Users keep these files, so a record never changes; new data goes in a new section.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <span>
#include <string_view>

namespace pmukit::catalog {

static_assert(std::endian::native == std::endian::little, "catalog files are little-endian");

inline constexpr std::array<char, 8> kMagic = {'P', 'M', 'U', 'K', 'I', 'T', 'C', '\n'};
inline constexpr std::uint32_t kFormatVersion = 1;

consteval std::uint32_t section_tag(std::string_view name) {
  return std::bit_cast<std::uint32_t>(std::array{name[0], name[1], name[2], name[3]});
}

struct Header {
  std::array<char, 8> magic;
  std::uint32_t version;
  std::uint32_t section_count;
  std::uint64_t file_size;
  std::uint64_t checksum;  // Of everything after the header.
};

struct SectionEntry {
  std::uint32_t tag;
  std::uint32_t record_size;
  std::uint64_t offset;  // A multiple of 8.
  std::uint64_t count;
};

/// Consecutive records of a section; for text, bytes of the string pool.
struct Range {
  std::uint32_t first;
  std::uint32_t count;
};

inline constexpr std::uint32_t kStringsTag = section_tag("STRS");

struct SourceRecord {
  static constexpr std::uint32_t kTag = section_tag("SRCS");
  Range name, version, licence;
};

struct CpuRuleRecord {
  static constexpr std::uint32_t kTag = section_tag("CPUS");
  Range arch, pattern, model;
};

struct TableRecord {
  static constexpr std::uint32_t kTag = section_tag("TABS");
  Range model, source, events, metrics;
  Range event_slots, metric_slots;  // Each a power of two long, or empty.
};

/// An open-addressed hash slot. `row` counts from 1 within the table; 0 is an empty slot.
struct SlotRecord {
  static constexpr std::uint32_t kTag = section_tag("SLOT");
  std::uint32_t hash;
  std::uint32_t row;
};

/// What events and metrics have in common.
struct RowRecord {
  Range name, pmu, description, details, unit, attributes, file;
  std::uint32_t line;
  std::uint32_t next_namesake;  // The distance to the table's next row of this name; 0 if there is none.
  double scale;
};

struct EventRecord {
  static constexpr std::uint32_t kTag = section_tag("EVTS");
  RowRecord row;
  Range terms, topic;
  std::uint64_t period;
};

struct MetricRecord {
  static constexpr std::uint32_t kTag = section_tag("METS");
  RowRecord row;
  Range expression, threshold, groups;
};

struct TermRecord {
  static constexpr std::uint32_t kTag = section_tag("TRMS");
  Range field;
  std::uint64_t value;
};

struct AttributeRecord {
  static constexpr std::uint32_t kTag = section_tag("ATTR");
  Range key, value;
};

enum class NodeType : std::uint32_t { branch, boolean, integer, real, text };

/// Record 0 is the root. A node's children come after it.
struct NodeRecord {
  static constexpr std::uint32_t kTag = section_tag("NODE");
  Range key, file;
  std::uint32_t line;
  NodeType type;
  std::uint64_t value;  // The bits of the number, or a Range of text or children.
};

/// Mixes `bytes` eight at a time, each word ORed with `fold` first.
inline std::uint64_t mix_bytes(std::string_view bytes, std::uint64_t fold) {
  std::uint64_t hash = bytes.size();
  const auto add = [&](std::uint64_t word) {
    hash = (hash ^ (word | fold)) * 0x9e3779b97f4a7c15;
    hash ^= hash >> 32;
  };
  std::uint64_t word = 0;
  if (bytes.size() < sizeof word) {
    for (const char c : bytes) word = word << 8 | static_cast<unsigned char>(c);
  } else {
    for (std::size_t at = 0; at + sizeof word < bytes.size(); at += sizeof word) {
      std::memcpy(&word, bytes.data() + at, sizeof word);
      add(word);
    }
    std::memcpy(&word, bytes.data() + bytes.size() - sizeof word, sizeof word);
  }
  add(word);
  return hash;
}

/// The index's hash, which ignores letter case.
inline std::uint32_t name_hash(std::string_view name) {
  return static_cast<std::uint32_t>(mix_bytes(name, 0x2020202020202020));
}

inline std::uint64_t checksum(std::string_view bytes) { return mix_bytes(bytes, 0); }

/// The part of `records` that `range` names; empty if the range is out of bounds.
template <class Record>
std::span<const Record> slice(std::span<const Record> records, Range range) {
  if (std::uint64_t{range.first} + range.count > records.size()) return {};
  return records.subspan(range.first, range.count);
}

}  // namespace pmukit::catalog
