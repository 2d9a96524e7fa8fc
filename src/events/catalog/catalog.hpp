// A mapped catalog file, and views of its rows. Views are cheap to copy and live as long as their Catalog.
// Every reference inside the file is checked as it is followed, so a damaged file can't cause a wild read.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "base/error.hpp"
#include "base/file.hpp"
#include "events/catalog/format.hpp"

namespace pmukit::catalog {

class Catalog;

/// A sequence of records, seen through `View`.
template <class View>
class Views {
 public:
  using Record = typename View::Record;
  struct Iterator {
    const Catalog* catalog;
    const Record* record;
    View operator*() const { return View(catalog, record); }
    void operator++() { ++record; }
    bool operator==(const Iterator&) const = default;
  };

  Views() = default;
  Views(const Catalog* catalog, std::span<const Record> records) : catalog_(catalog), records_(records) {}
  [[nodiscard]] Iterator begin() const { return {catalog_, records_.data()}; }
  [[nodiscard]] Iterator end() const { return {catalog_, records_.data() + records_.size()}; }
  [[nodiscard]] std::size_t size() const { return records_.size(); }
  [[nodiscard]] bool empty() const { return records_.empty(); }
  View operator[](std::size_t index) const { return View(catalog_, &records_[index]); }

 private:
  const Catalog* catalog_ = nullptr;
  std::span<const Record> records_;
};

struct Term {
  using Record = TermRecord;
  Term(const Catalog* catalog, const Record* record);
  std::string_view field;
  std::uint64_t value;
};

struct Attribute {
  using Record = AttributeRecord;
  Attribute(const Catalog* catalog, const Record* record);
  std::string_view key, value;
};

struct Source {
  using Record = SourceRecord;
  Source(const Catalog* catalog, const Record* record);
  std::string_view name, version, licence;
};

struct CpuRule {
  using Record = CpuRuleRecord;
  CpuRule(const Catalog* catalog, const Record* record);
  std::string_view arch, pattern, model;
};

/// What events and metrics have in common; draft.hpp describes the fields.
template <class RecordType, class Self>
class Row {
 public:
  using Record = RecordType;
  Row(const Catalog* catalog, const Record* record) : catalog_(catalog), record_(record) {}

  [[nodiscard]] std::string_view name() const { return text(record_->row.name); }
  [[nodiscard]] std::string_view pmu() const { return text(record_->row.pmu); }
  [[nodiscard]] std::string_view description() const { return text(record_->row.description); }
  [[nodiscard]] std::string_view details() const { return text(record_->row.details); }
  [[nodiscard]] std::string_view unit() const { return text(record_->row.unit); }
  [[nodiscard]] double scale() const { return record_->row.scale; }
  [[nodiscard]] std::string_view file() const { return text(record_->row.file); }
  [[nodiscard]] std::uint32_t line() const { return record_->row.line; }
  [[nodiscard]] Views<Attribute> attributes() const;
  /// Empty if the row has no such attribute.
  [[nodiscard]] std::string_view attribute(std::string_view key) const;
  /// The table's next row of the same name: the other core type's on a hybrid CPU.
  [[nodiscard]] std::optional<Self> next_namesake() const;

  [[nodiscard]] bool is(const Row& other) const { return record_ == other.record_; }

 protected:
  [[nodiscard]] std::string_view text(Range range) const;
  const Catalog* catalog_;
  const Record* record_;
};

class EventRow : public Row<EventRecord, EventRow> {
 public:
  using Row::Row;
  [[nodiscard]] Views<Term> terms() const;
  [[nodiscard]] std::string_view topic() const { return text(record_->topic); }
  [[nodiscard]] std::uint64_t period() const { return record_->period; }
};

class MetricRow : public Row<MetricRecord, MetricRow> {
 public:
  using Row::Row;
  [[nodiscard]] std::string_view expression() const { return text(record_->expression); }
  [[nodiscard]] std::string_view threshold() const { return text(record_->threshold); }
  [[nodiscard]] std::string_view groups() const { return text(record_->groups); }
};

class Table {
 public:
  using Record = TableRecord;
  Table(const Catalog* catalog, const Record* record) : catalog_(catalog), record_(record) {}

  [[nodiscard]] std::string_view model() const;
  [[nodiscard]] std::string_view source() const;
  [[nodiscard]] Views<EventRow> events() const;
  [[nodiscard]] Views<MetricRow> metrics() const;
  /// The first row of that name, in any letter case.
  [[nodiscard]] std::optional<EventRow> find_event(std::string_view name) const;
  [[nodiscard]] std::optional<MetricRow> find_metric(std::string_view name) const;

 private:
  const Catalog* catalog_;
  const Record* record_;
};

/// A node of the catalog's data tree. A missing node is false, and all its parts are missing too.
class Node {
 public:
  using Record = NodeRecord;
  Node() = default;
  Node(const Catalog* catalog, const Record* record) : catalog_(catalog), record_(record) {}

  explicit operator bool() const { return record_ != nullptr; }
  [[nodiscard]] std::string_view key() const;
  /// "file:line" of the TOML that it came from.
  [[nodiscard]] std::string origin() const;

  /// The child of a table, in any letter case.
  Node operator[](std::string_view child) const;
  /// The members of a table or an array.
  [[nodiscard]] Views<Node> children() const;
  [[nodiscard]] bool is_branch() const { return has(NodeType::branch); }

  /// Empty unless the node is text.
  [[nodiscard]] std::string_view text() const;
  /// An integer, or text such as "0xffffffffffffffff", which TOML's signed integers can't hold.
  [[nodiscard]] std::optional<std::uint64_t> integer() const;
  [[nodiscard]] std::optional<double> real() const;
  [[nodiscard]] bool is_true() const { return has(NodeType::boolean) && record_->value != 0; }

 private:
  [[nodiscard]] bool has(NodeType type) const { return record_ != nullptr && record_->type == type; }
  const Catalog* catalog_ = nullptr;
  const Record* record_ = nullptr;
};

class Catalog {
 public:
  using Pointer = std::shared_ptr<const Catalog>;

  /// Maps the catalog that is used by default, checking its header and directory: the one that `catalog
  /// update` made, if there is one, else `shipped()`.
  static Result<Pointer> installed();
  /// Maps the catalog that was built with this program.
  static Result<Pointer> shipped();
  /// Maps a user's catalog, and checks its checksum too.
  static Result<Pointer> open(const std::string& path);
  /// A catalog that `write` has just made.
  static Result<Pointer> from_bytes(std::string bytes, std::string name);

  Catalog(const Catalog&) = delete;
  Catalog& operator=(const Catalog&) = delete;

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] Views<Source> sources() const { return {this, section<SourceRecord>()}; }
  [[nodiscard]] Views<CpuRule> cpu_rules() const { return {this, section<CpuRuleRecord>()}; }
  [[nodiscard]] Views<Table> tables() const { return {this, section<TableRecord>()}; }
  /// documents()[KIND][NAME]
  [[nodiscard]] Node documents() const { return nodes_.empty() ? Node() : Node(this, nodes_.data()); }

  /// The checksum that the file states, which tells it from any other.
  [[nodiscard]] std::uint64_t fingerprint() const;
  /// Reads the whole file, to see that it is as it was written.
  Result<void> verify() const;

  /// Unmaps the pages that look-ups have touched, for a long-lived process. They come back on demand.
  void drop_pages() const;

  /// The records of the section `Record::kTag`; empty if the file has none of that size.
  template <class Record>
  [[nodiscard]] std::span<const Record> section() const {
    static_assert(alignof(Record) <= 8);
    const std::string_view bytes = section_bytes(Record::kTag, sizeof(Record));
    return {reinterpret_cast<const Record*>(bytes.data()), bytes.size() / sizeof(Record)};
  }
  [[nodiscard]] std::span<const SectionEntry> sections() const { return directory_; }
  [[nodiscard]] std::string_view section_bytes(std::uint32_t tag, std::uint32_t record_size) const;

  [[nodiscard]] std::string_view text(Range range) const {
    const auto letters = slice(strings_, range);
    return {letters.data(), letters.size()};
  }

 private:
  template <class, class>
  friend class Row;
  friend class EventRow;
  friend class Table;
  friend class Node;

  Catalog() = default;
  static Result<Pointer> load(Mapping mapping, std::string bytes, std::string name);
  Result<void> read_directory();
  [[nodiscard]] std::span<const EventRecord> rows(const EventRecord* /*kind*/) const { return events_; }
  [[nodiscard]] std::span<const MetricRecord> rows(const MetricRecord* /*kind*/) const { return metrics_; }

  std::string name_;
  Mapping mapping_;
  std::string owned_;
  std::string_view bytes_;
  std::span<const SectionEntry> directory_;
  std::span<const char> strings_;
  std::span<const SlotRecord> slots_;
  std::span<const EventRecord> events_;
  std::span<const MetricRecord> metrics_;
  std::span<const TermRecord> terms_;
  std::span<const AttributeRecord> attributes_;
  std::span<const NodeRecord> nodes_;
};

inline Term::Term(const Catalog* catalog, const Record* record)
    : field(catalog->text(record->field)), value(record->value) {}

inline Attribute::Attribute(const Catalog* catalog, const Record* record)
    : key(catalog->text(record->key)), value(catalog->text(record->value)) {}

template <class RecordType, class Self>
std::string_view Row<RecordType, Self>::text(Range range) const {
  return catalog_->text(range);
}

template <class RecordType, class Self>
Views<Attribute> Row<RecordType, Self>::attributes() const {
  return {catalog_, slice(catalog_->attributes_, record_->row.attributes)};
}

template <class RecordType, class Self>
std::string_view Row<RecordType, Self>::attribute(std::string_view key) const {
  for (const Attribute candidate : attributes()) {
    if (candidate.key == key) return candidate.value;
  }
  return {};
}

template <class RecordType, class Self>
std::optional<Self> Row<RecordType, Self>::next_namesake() const {
  const std::uint32_t distance = record_->row.next_namesake;
  const auto all = catalog_->rows(record_);
  if (distance == 0 || distance >= all.data() + all.size() - record_) return std::nullopt;
  return Self(catalog_, record_ + distance);
}

inline Views<Term> EventRow::terms() const { return {catalog_, slice(catalog_->terms_, record_->terms)}; }

}  // namespace pmukit::catalog
