#include "events/catalog/catalog.hpp"

#include <sys/mman.h>

#include <algorithm>

#include "base/format.hpp"
#include "base/installation.hpp"
#include "base/text.hpp"
#include "events/catalog/draft.hpp"
#include "events/catalog/updates.hpp"

namespace pmukit::catalog {
namespace {

constexpr std::string_view kRemake = "make it again with `pmukit catalog import`, or reinstall pmukit";

template <class View>
std::optional<View> find_row(Views<View> rows, std::span<const SlotRecord> slots, std::string_view name) {
  const std::uint32_t hash = name_hash(name);
  for (std::size_t probe = 0; probe < slots.size(); ++probe) {
    const SlotRecord& slot = slots[(hash + probe) & (slots.size() - 1)];
    if (slot.row == 0 || slot.row > rows.size()) break;
    if (slot.hash == hash && same_name(rows[slot.row - 1].name(), name)) return rows[slot.row - 1];
  }
  return std::nullopt;
}

}  // namespace

Source::Source(const Catalog* catalog, const Record* record)
    : name(catalog->text(record->name)),
      version(catalog->text(record->version)),
      licence(catalog->text(record->licence)) {}

CpuRule::CpuRule(const Catalog* catalog, const Record* record)
    : arch(catalog->text(record->arch)),
      pattern(catalog->text(record->pattern)),
      model(catalog->text(record->model)) {}

std::string_view Table::model() const { return catalog_->text(record_->model); }
std::string_view Table::source() const { return catalog_->text(record_->source); }
Views<EventRow> Table::events() const { return {catalog_, slice(catalog_->events_, record_->events)}; }
Views<MetricRow> Table::metrics() const { return {catalog_, slice(catalog_->metrics_, record_->metrics)}; }

std::optional<EventRow> Table::find_event(std::string_view name) const {
  return find_row(events(), slice(catalog_->slots_, record_->event_slots), name);
}

std::optional<MetricRow> Table::find_metric(std::string_view name) const {
  return find_row(metrics(), slice(catalog_->slots_, record_->metric_slots), name);
}

std::string_view Node::key() const { return *this ? catalog_->text(record_->key) : std::string_view(); }

std::string Node::origin() const {
  return *this ? Origin{std::string(catalog_->text(record_->file)), record_->line}.text() : std::string();
}

Node Node::operator[](std::string_view child) const {
  for (const Node node : children()) {
    if (same_name(node.key(), child)) return node;
  }
  return {};
}

Views<Node> Node::children() const {
  if (!is_branch()) return {};
  const auto range = std::bit_cast<Range>(record_->value);
  // Children come after their parent, so even a damaged file holds no cycle.
  if (range.first <= record_ - catalog_->nodes_.data()) return {};
  return {catalog_, slice(catalog_->nodes_, range)};
}

std::string_view Node::text() const {
  return has(NodeType::text) ? catalog_->text(std::bit_cast<Range>(record_->value)) : std::string_view();
}

std::optional<std::uint64_t> Node::integer() const {
  return has(NodeType::integer) ? record_->value : parse_unsigned(text());
}

std::optional<double> Node::real() const {
  if (has(NodeType::real)) return std::bit_cast<double>(record_->value);
  if (has(NodeType::integer)) return static_cast<double>(std::bit_cast<std::int64_t>(record_->value));
  return std::nullopt;
}

Result<Catalog::Pointer> Catalog::installed() {
  Pointer own = PMUKIT_TRY(shipped());
  for (const UpdateScope scope : {UpdateScope::user, UpdateScope::system}) {
    std::optional<std::string> path = update_path(*own, scope);
    if (!path || !exists(*path)) continue;
    Mapping mapping = PMUKIT_TRY(Mapping::of_file(*path));
    Result<Pointer> updated = load(std::move(mapping), {}, std::move(*path));
    if (!updated) updated.error().remedy = "remove the file, or run `pmukit catalog update` again";
    return updated;
  }
  return own;
}

Result<Catalog::Pointer> Catalog::shipped() {
  std::string path = PMUKIT_TRY(installed_file("share/pmukit/pmukit.catalog"));
  Mapping mapping = PMUKIT_TRY(Mapping::of_file(path));
  return load(std::move(mapping), {}, std::move(path));
}

Result<Catalog::Pointer> Catalog::open(const std::string& path) {
  Mapping mapping = PMUKIT_TRY(Mapping::of_file(path));
  Pointer catalog = PMUKIT_TRY(load(std::move(mapping), {}, path));
  PMUKIT_TRY(catalog->verify());
  return catalog;
}

Result<Catalog::Pointer> Catalog::from_bytes(std::string bytes, std::string name) {
  return load({}, std::move(bytes), std::move(name));
}

Result<Catalog::Pointer> Catalog::load(Mapping mapping, std::string bytes, std::string name) {
  const std::shared_ptr<Catalog> catalog(new Catalog);
  catalog->name_ = std::move(name);
  catalog->mapping_ = std::move(mapping);
  catalog->owned_ = std::move(bytes);
  const auto mapped = catalog->mapping_.bytes();
  catalog->bytes_ = mapped.empty()
                        ? std::string_view(catalog->owned_)
                        : std::string_view(reinterpret_cast<const char*>(mapped.data()), mapped.size());
  PMUKIT_TRY(catalog->read_directory());
  return catalog;
}

Result<void> Catalog::read_directory() {
  const auto refuse = [&](std::string cause, std::string_view remedy = kRemake) {
    return fail(ErrorKind::bad_input, std::move(cause), std::string(remedy), name_);
  };
  if (!bytes_.starts_with(std::string_view(kMagic.data(), kMagic.size()))) {
    return refuse("not a pmukit catalog",
                  "compile tables into one with `pmukit catalog import PATH -o FILE`");
  }
  if (bytes_.size() < sizeof(Header)) return refuse("the catalog is truncated inside its header");
  const auto& header = *reinterpret_cast<const Header*>(bytes_.data());
  if (header.version != kFormatVersion) {
    return refuse(
        format("the catalog has format {}, and this pmukit reads format {}", header.version, kFormatVersion),
        "use the pmukit that made it, or a later one");
  }
  if (header.file_size != bytes_.size()) {
    return refuse(format("the catalog is {}: it has {} bytes of {}",
                         header.file_size > bytes_.size() ? "truncated" : "damaged", bytes_.size(),
                         header.file_size));
  }
  if (header.section_count > (bytes_.size() - sizeof(Header)) / sizeof(SectionEntry)) {
    return refuse("the catalog's directory is damaged");
  }
  directory_ = {reinterpret_cast<const SectionEntry*>(bytes_.data() + sizeof(Header)), header.section_count};
  for (const SectionEntry& entry : directory_) {
    if (entry.record_size == 0 || entry.offset % 8 != 0 || entry.offset > bytes_.size() ||
        entry.count > (bytes_.size() - entry.offset) / entry.record_size) {
      return refuse("the catalog's directory is damaged");
    }
  }
  strings_ = section_bytes(kStringsTag, 1);
  slots_ = section<SlotRecord>();
  events_ = section<EventRecord>();
  metrics_ = section<MetricRecord>();
  terms_ = section<TermRecord>();
  attributes_ = section<AttributeRecord>();
  nodes_ = section<NodeRecord>();
  return {};
}

void Catalog::drop_pages() const {
  if (!mapping_.bytes().empty()) madvise(mapping_.bytes().data(), mapping_.bytes().size(), MADV_DONTNEED);
}

std::uint64_t Catalog::fingerprint() const {
  return reinterpret_cast<const Header*>(bytes_.data())->checksum;
}

Result<void> Catalog::verify() const {
  if (fingerprint() == checksum(bytes_.substr(sizeof(Header)))) return {};
  return fail(ErrorKind::bad_input, "the catalog is damaged: its checksum is wrong", std::string(kRemake),
              name_);
}

std::string_view Catalog::section_bytes(std::uint32_t tag, std::uint32_t record_size) const {
  for (const SectionEntry& entry : directory_) {
    if (entry.tag == tag && entry.record_size == record_size) {
      return bytes_.substr(entry.offset, entry.count * record_size);
    }
  }
  return {};
}

}  // namespace pmukit::catalog
