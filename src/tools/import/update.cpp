#include "tools/import/update.hpp"

#include <algorithm>

#include "events/catalog/writer.hpp"
#include "tools/import/corrections.hpp"
#include "tools/import/known.hpp"
#include "tools/import/linux.hpp"
#include "tools/import/sources.hpp"

namespace pmukit::import {
namespace {

template <class DraftRow, class Row>
DraftRow copy_row(const Row& row) {
  DraftRow copy;
  copy.name = row.name();
  copy.pmu = row.pmu();
  copy.description = row.description();
  copy.details = row.details();
  copy.scale = row.scale();
  copy.unit = row.unit();
  copy.origin = {std::string(row.file()), row.line()};
  for (const catalog::Attribute attribute : row.attributes())
    copy.attributes.push_back({std::string(attribute.key), std::string(attribute.value)});
  return copy;
}

catalog::DraftTable copy_table(const catalog::Table& table) {
  catalog::DraftTable copy{.model = std::string(table.model()), .source = std::string(table.source())};
  for (const catalog::EventRow row : table.events()) {
    catalog::DraftEvent& event = copy.events.emplace_back(copy_row<catalog::DraftEvent>(row));
    for (const catalog::Term term : row.terms()) event.terms.push_back({std::string(term.field), term.value});
    event.topic = row.topic();
    event.period = row.period();
  }
  for (const catalog::MetricRow row : table.metrics()) {
    catalog::DraftMetric& metric = copy.metrics.emplace_back(copy_row<catalog::DraftMetric>(row));
    metric.expression = row.expression();
    metric.threshold = row.threshold();
    metric.groups = row.groups();
  }
  return copy;
}

/// Other modules' sections, which are those that an empty catalog lacks.
Result<void> copy_sections(catalog::Draft& draft, const catalog::Catalog& shipped) {
  const auto empty = PMUKIT_TRY(catalog::Catalog::from_bytes(PMUKIT_TRY(catalog::write({})), {}));
  for (const catalog::SectionEntry& entry : shipped.sections()) {
    if (std::ranges::count(empty->sections(), entry.tag, &catalog::SectionEntry::tag) != 0) continue;
    draft.sections.push_back(
        {entry.tag, entry.record_size, std::string(shipped.section_bytes(entry.tag, entry.record_size))});
  }
  return {};
}

/// As in the build, the descriptors' own ids come before Linux's.
void copy_cpu_rules(catalog::Draft& draft, const catalog::Catalog& shipped) {
  std::vector<catalog::DraftCpuRule> own;
  for (const catalog::CpuRule rule : shipped.cpu_rules()) {
    bool is_own = false;
    for (const catalog::Node id : shipped.documents()["cpu"][rule.model]["ids"].children())
      is_own = is_own || id.text() == rule.pattern;
    (is_own ? own : draft.cpu_rules)
        .push_back({std::string(rule.arch), std::string(rule.pattern), std::string(rule.model)});
  }
  draft.cpu_rules.insert(draft.cpu_rules.begin(), own.begin(), own.end());
}

/// Keeps the shipped order of sources, which is their precedence.
void copy_tables(catalog::Draft& draft, const catalog::Catalog& shipped) {
  std::vector<catalog::DraftTable> newer = std::exchange(draft.tables, {});
  std::vector<std::string> replaced;
  replaced.reserve(newer.size());
  for (const catalog::DraftTable& table : newer) replaced.push_back(table.model);
  for (const catalog::Table table : shipped.tables()) {
    if (table.source() == kLinuxSource) {
      std::ranges::move(std::exchange(newer, {}), std::back_inserter(draft.tables));
      if (std::ranges::count(replaced, table.model()) != 0) continue;
    }
    draft.tables.push_back(copy_table(table));
  }
}

}  // namespace

Result<catalog::Draft> with_linux_tables(const catalog::Catalog& shipped, const std::string& tree) {
  const std::optional<std::string> folder = find_linux_tables(tree);
  if (!folder) {
    return fail(ErrorKind::bad_input, "there are no event tables here",
                "name a Linux tree, its tarball, or Debian's linux-source package", tree);
  }
  catalog::Draft draft{.documents = known_documents(shipped)};
  PMUKIT_TRY(read_linux_tree(draft, *folder, BadRows::leave_out));
  PMUKIT_TRY(apply_corrections(draft, draft.documents));
  assume_descriptors(draft, {});
  shorten_origins(draft, *folder);

  const catalog::DraftSource newer = std::exchange(draft.sources, {}).front();
  for (const catalog::Source source : shipped.sources()) {
    draft.sources.push_back(source.name == kLinuxSource
                                ? newer
                                : catalog::DraftSource{std::string(source.name), std::string(source.version),
                                                       std::string(source.licence)});
  }
  copy_cpu_rules(draft, shipped);
  copy_tables(draft, shipped);
  PMUKIT_TRY(copy_sections(draft, shipped));
  return draft;
}

}  // namespace pmukit::import
