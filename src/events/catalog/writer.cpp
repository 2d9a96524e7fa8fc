#include "events/catalog/writer.hpp"

#include <algorithm>
#include <limits>
#include <unordered_map>

#include "base/text.hpp"
#include "events/catalog/format.hpp"
#include "events/catalog/order.hpp"

namespace pmukit::catalog {
namespace {

template <class Record>
std::string_view bytes_of(std::span<const Record> records) {
  return {reinterpret_cast<const char*>(records.data()), records.size_bytes()};
}

Range range_between(std::size_t first, std::size_t end) {
  return {static_cast<std::uint32_t>(first), static_cast<std::uint32_t>(end - first)};
}

template <class T>
std::vector<const T*> addresses_of(const std::vector<T>& values) {
  std::vector<const T*> addresses(values.size());
  std::transform(values.begin(), values.end(), addresses.begin(), [](const T& value) { return &value; });
  return addresses;
}

/// A section in which equal runs of records are stored once.
template <class Record>
class SharedRuns {
 public:
  Range add(std::span<const Record> run) {
    const auto [known, added] = runs_.try_emplace(std::string(bytes_of(run)));
    if (added) {
      known->second = range_between(records_.size(), records_.size() + run.size());
      records_.insert(records_.end(), run.begin(), run.end());
    }
    return known->second;
  }
  [[nodiscard]] const std::vector<Record>& records() const { return records_; }

 private:
  std::vector<Record> records_;
  std::unordered_map<std::string, Range> runs_;
};

class Writer {
 public:
  explicit Writer(const Draft& draft) : extra_(draft.sections) {
    // What every start-up reads comes first, so that it shares a few pages.
    for (const DraftSource& source : draft.sources) {
      sources_.push_back({text(source.name), text(source.version), text(source.licence)});
    }
    for (const DraftCpuRule& rule : draft.cpu_rules) {
      rules_.push_back({text(rule.arch), text(rule.pattern), text(rule.model)});
    }
    for (const DraftTable& table : draft.tables) {
      tables_.push_back({.model = text(table.model), .source = text(table.source)});
    }
    add_documents(draft.documents);
    for (std::size_t i = 0; i < tables_.size(); ++i) add_rows(draft.tables[i], tables_[i]);
  }

  [[nodiscard]] Result<std::string> finish() const {
    std::vector<std::pair<SectionEntry, std::string_view>> sections;
    const auto add = [&]<class Record>(const std::vector<Record>& records, std::uint32_t tag) {
      sections.emplace_back(SectionEntry{tag, sizeof(Record), 0, records.size()}, bytes_of<Record>(records));
    };
    add(sources_, SourceRecord::kTag);
    add(rules_, CpuRuleRecord::kTag);
    add(tables_, TableRecord::kTag);
    add(nodes_, NodeRecord::kTag);
    add(strings_.records(), kStringsTag);
    add(slots_, SlotRecord::kTag);
    add(events_, EventRecord::kTag);
    add(metrics_, MetricRecord::kTag);
    add(terms_.records(), TermRecord::kTag);
    add(attributes_.records(), AttributeRecord::kTag);
    for (const DraftSection& extra : extra_) {
      sections.emplace_back(
          SectionEntry{extra.tag, extra.record_size, 0, extra.bytes.size() / extra.record_size}, extra.bytes);
    }

    std::string file(sizeof(Header) + sections.size() * sizeof(SectionEntry), '\0');
    for (std::size_t i = 0; i < sections.size(); ++i) {
      auto& [entry, bytes] = sections[i];
      file.resize((file.size() + 7) / 8 * 8);
      entry.offset = file.size();
      file += bytes;
      std::memcpy(file.data() + sizeof(Header) + i * sizeof entry, &entry, sizeof entry);
    }
    if (file.size() > std::numeric_limits<std::uint32_t>::max()) {
      return fail(ErrorKind::limit, "the catalog would pass the limit of 4 GiB",
                  "import fewer tables into one file");
    }
    const Header header{kMagic, kFormatVersion, static_cast<std::uint32_t>(sections.size()), file.size(),
                        checksum(std::string_view(file).substr(sizeof(Header)))};
    std::memcpy(file.data(), &header, sizeof header);
    return file;
  }

 private:
  Range text(std::string_view value) { return strings_.add(value); }

  /// Breadth first, so that each node's children are consecutive and follow it.
  void add_documents(const DraftNode& root) {
    std::vector<const DraftNode*> queue = {&root};
    for (std::size_t next = 0; next < queue.size(); ++next) {
      const DraftNode& node = *queue[next];
      NodeRecord record{text(node.key), text(node.origin.file), node.origin.line, NodeType::branch, 0};
      if (const auto* children = std::get_if<DraftNode::Children>(&node.value)) {
        record.value =
            std::bit_cast<std::uint64_t>(range_between(queue.size(), queue.size() + children->size()));
        for (const DraftNode& child : *children) queue.push_back(&child);
      } else if (const auto* words = std::get_if<std::string>(&node.value)) {
        record.type = NodeType::text;
        record.value = std::bit_cast<std::uint64_t>(text(*words));
      } else if (const auto* integer = std::get_if<std::int64_t>(&node.value)) {
        record.type = NodeType::integer;
        record.value = std::bit_cast<std::uint64_t>(*integer);
      } else if (const auto* real = std::get_if<double>(&node.value)) {
        record.type = NodeType::real;
        record.value = std::bit_cast<std::uint64_t>(*real);
      } else {
        record.type = NodeType::boolean;
        record.value = std::get<bool>(node.value) ? 1 : 0;
      }
      nodes_.push_back(record);
    }
  }

  template <class DraftRow>
  RowRecord row(const DraftRow& draft) {
    std::vector<AttributeRecord> attributes;
    attributes.reserve(draft.attributes.size());
    for (const DraftAttribute& attribute : draft.attributes) {
      attributes.push_back({text(attribute.key), text(attribute.value)});
    }
    return {text(draft.name),
            text(draft.pmu),
            text(draft.description),
            text(draft.details),
            text(draft.unit),
            attributes_.add(attributes),
            text(draft.origin.file),
            draft.origin.line,
            0,
            draft.scale};
  }

  /// Indexes rows by name, and links rows that share one.
  template <class DraftRow, class Record>
  Range add_index(const std::vector<const DraftRow*>& drafts, std::span<Record> records) {
    if (drafts.empty()) return {};
    std::vector<SlotRecord> slots(std::bit_ceil(drafts.size() * 2));
    // From the last row to the first, so that a name's slot ends at its first row.
    for (auto number = static_cast<std::uint32_t>(drafts.size()); number > 0; --number) {
      const std::string& name = drafts[number - 1]->name;
      const std::uint32_t hash = name_hash(name);
      std::size_t at = hash & (slots.size() - 1);
      while (slots[at].row != 0 &&
             !(slots[at].hash == hash && same_name(drafts[slots[at].row - 1]->name, name))) {
        at = (at + 1) & (slots.size() - 1);
      }
      if (slots[at].row != 0) records[number - 1].row.next_namesake = slots[at].row - number;
      slots[at] = {hash, number};
    }
    slots_.insert(slots_.end(), slots.begin(), slots.end());
    return range_between(slots_.size() - slots.size(), slots_.size());
  }

  void add_rows(const DraftTable& table, TableRecord& record) {
    record.events = range_between(events_.size(), events_.size() + table.events.size());
    auto events = addresses_of(table.events);
    std::stable_sort(events.begin(), events.end(),
                     [](const DraftEvent* a, const DraftEvent* b) { return name_less(a->name, b->name); });
    for (const DraftEvent* each : events) {
      const DraftEvent& event = *each;
      std::vector<TermRecord> terms;
      terms.reserve(event.terms.size());
      for (const DraftTerm& term : event.terms) terms.push_back({text(term.field), term.value});
      events_.push_back({row(event), terms_.add(terms), text(event.topic), event.period});
    }
    record.event_slots = add_index(events, std::span(events_).subspan(record.events.first));

    record.metrics = range_between(metrics_.size(), metrics_.size() + table.metrics.size());
    for (const DraftMetric& metric : table.metrics) {
      metrics_.push_back({row(metric), text(metric.expression), text(metric.threshold), text(metric.groups)});
    }
    record.metric_slots =
        add_index(addresses_of(table.metrics), std::span(metrics_).subspan(record.metrics.first));
  }

  std::span<const DraftSection> extra_;
  SharedRuns<char> strings_;
  SharedRuns<TermRecord> terms_;
  SharedRuns<AttributeRecord> attributes_;
  std::vector<SourceRecord> sources_;
  std::vector<CpuRuleRecord> rules_;
  std::vector<TableRecord> tables_;
  std::vector<NodeRecord> nodes_;
  std::vector<SlotRecord> slots_;
  std::vector<EventRecord> events_;
  std::vector<MetricRecord> metrics_;
};

}  // namespace

Result<std::string> write(const Draft& draft) { return Writer(draft).finish(); }

}  // namespace pmukit::catalog
