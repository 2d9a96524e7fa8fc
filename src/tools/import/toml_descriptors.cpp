// [cpu.NAME] and [pmu.NAME]. The program trusts a catalog's descriptors, so their faults are refused here.
#include <algorithm>

#include "base/format.hpp"
#include "base/text.hpp"
#include "events/machine/pmu.hpp"
#include "events/toml/node.hpp"
#include "tools/import/sources.hpp"
#include "tools/import/terms.hpp"
#include "tools/import/toml_schema.hpp"

namespace pmukit::import {
namespace {

using catalog::DraftNode;

std::string generic_event_keys() {
  std::string keys =
      "cycles instructions cache-references cache-misses branches branch-misses bus-cycles "
      "stalled-cycles-frontend stalled-cycles-backend ref-cycles";
  for (const std::string_view cache : {"L1-dcache", "L1-icache", "LLC", "dTLB", "iTLB", "branch", "node"}) {
    append(keys, " {0}-loads {0}-load-misses {0}-stores {0}-store-misses {0}-prefetches {0}-prefetch-misses",
           cache);
  }
  return keys;
}

/// In a descriptor, `false` and a missing key mean the same.
void drop_false_members(DraftNode& node) {
  if (!has_keys(node)) return;
  std::erase_if(std::get<DraftNode::Children>(node.value), catalog::is_false);
  for (DraftNode& child : members(node)) drop_false_members(child);
}

Result<void> check_texts(const DraftNode& document, std::initializer_list<std::string_view> keys) {
  for (const std::string_view key : keys) {
    if (const DraftNode* node = member(document, key)) PMUKIT_TRY(expect_text(*node));
  }
  return {};
}

Result<void> check_range(const DraftNode* node, std::uint64_t least, std::uint64_t most) {
  if (node == nullptr) return {};
  const std::uint64_t value = PMUKIT_TRY(expect_unsigned(*node));
  if (value >= least && value <= most) return {};
  return fault_in(*node, format("'{}' should be from {} to {}", node->key, least, most));
}

/// One text stands for a list of one.
Result<void> make_lists(DraftNode& document, std::initializer_list<std::string_view> keys) {
  for (DraftNode& node : members(document)) {
    if (std::none_of(keys.begin(), keys.end(), [&](auto key) { return same_name(key, node.key); })) continue;
    PMUKIT_TRY(expect_texts(node));
    if (std::holds_alternative<std::string>(node.value)) {
      node.value = DraftNode::Children{{.value = node.value, .origin = node.origin}};
    }
  }
  return {};
}

Result<Pmu> described_fields(const DraftNode* formats) {
  Pmu pmu;
  if (formats == nullptr) return pmu;
  PMUKIT_TRY(expect_table(*formats));
  if (members(*formats).size() > 256) return fault_in(*formats, "a PMU has more than 256 fields");
  for (const DraftNode& entry : members(*formats)) {
    Result<Field> field = Field::parse(entry.key, PMUKIT_TRY(expect_text(entry)));
    if (!field) return fail_at(entry.origin.text(), field.error());
    pmu.fields.push_back(std::move(*field));
  }
  return pmu;
}

Result<void> check_alias(const DraftNode& alias, const Pmu& pmu) {
  const DraftNode* terms = &alias;
  if (has_keys(alias)) {
    PMUKIT_TRY(expect_keys(alias, "terms scale unit"));
    PMUKIT_TRY(check_texts(alias, {"unit"}));
    if (const DraftNode* scale = member(alias, "scale")) PMUKIT_TRY(expect_scale(*scale));
    terms = member(alias, "terms");
    if (terms == nullptr) return fault_in(alias, format("the alias '{}' has no terms", alias.key));
  }
  for (const catalog::DraftTerm& term : PMUKIT_TRY(expect_terms(*terms))) {
    // A descriptor without formats is only a part for others to extend.
    if (pmu.fields.empty() || term.field.starts_with("config")) continue;
    const Field* field = pmu.field(term.field);
    if (field == nullptr) {
      return fault_in(alias,
                      format("'{}' sets '{}', which isn't in the PMU's format", alias.key, term.field));
    }
    if (term.value > field->largest()) {
      return fault_in(alias, format("{}={} doesn't fit in {}", term.field, hex(term.value), field->layout()));
    }
  }
  return {};
}

Result<void> check_generic_map(const DraftNode& map) {
  PMUKIT_TRY(expect_keys(map, generic_event_keys()));
  for (const DraftNode& entry : members(map)) {
    if (!has_keys(entry)) {
      PMUKIT_TRY(expect_unsigned(entry));
      continue;
    }
    PMUKIT_TRY(expect_keys(entry, "config config1 note refuse"));
    PMUKIT_TRY(check_texts(entry, {"note"}));
    if (member(entry, "config") == nullptr) return fault_in(entry, format("'{}' has no config", entry.key));
    for (const std::string_view word : {"config", "config1"}) {
      if (const DraftNode* code = member(entry, word)) PMUKIT_TRY(expect_unsigned(*code));
    }
  }
  return {};
}

Result<void> finish_pmu_descriptor(DraftNode& pmu) {
  PMUKIT_TRY(expect_keys(
      pmu, "name kind type boxes table_names evidence format alias generic constraints retire_latency"));
  PMUKIT_TRY(check_texts(pmu, {"name", "kind", "evidence"}));
  PMUKIT_TRY(make_lists(pmu, {"table_names"}));
  PMUKIT_TRY(check_range(member(pmu, "type"), 0, UINT32_MAX));
  PMUKIT_TRY(check_range(member(pmu, "boxes"), 1, 4096));
  if (const DraftNode* kind = member(pmu, "kind")) {
    const auto& text = std::get<std::string>(kind->value);
    if (text != "core" && text != "uncore" && text != "software") {
      return fault_in(*kind, format("unknown kind '{}'", text), "the kinds are core, uncore and software");
    }
  }
  const Pmu fields = PMUKIT_TRY(described_fields(member(pmu, "format")));
  if (const DraftNode* aliases = member(pmu, "alias")) {
    PMUKIT_TRY(expect_table(*aliases));
    for (const DraftNode& alias : members(*aliases)) PMUKIT_TRY(check_alias(alias, fields));
  }
  if (const DraftNode* map = member(pmu, "generic")) PMUKIT_TRY(check_generic_map(*map));
  return {};
}

Result<void> check_listed_pmu(const DraftNode& item, const DraftNode& documents, const DraftNode& known) {
  const auto& name = std::get<std::string>(item.value);
  for (const DraftNode* pmus : {member(documents, "pmu"), member(known, "pmu")}) {
    const DraftNode* pmu = pmus != nullptr ? member(*pmus, name) : nullptr;
    if (pmu == nullptr) continue;
    for (const std::string_view key : {"name", "kind"}) {
      if (member(*pmu, key) == nullptr) return fault_in(*pmu, format("[pmu.{}] has no '{}'", name, key));
    }
    return {};
  }
  return fault_in(item, format("there is no [pmu.{}]", name));
}

Result<void> add_cpu_rules(catalog::Draft& draft, const DraftNode& cpu, const DraftNode& ids) {
  const DraftNode* arch = member(cpu, "arch");
  if (arch == nullptr) return fault_in(ids, "'ids' needs an 'arch'", "add arch = \"x86\", or the like");
  for (const DraftNode& id : members(ids)) {
    PMUKIT_TRY(add_cpu_rule(
        draft, {std::get<std::string>(arch->value), std::get<std::string>(id.value), cpu.key}, id.origin));
  }
  return {};
}

Result<void> finish_cpu_descriptor(catalog::Draft& draft, DraftNode& cpu, const DraftNode& known) {
  cpu.key = to_lower(cpu.key);
  PMUKIT_TRY(expect_keys(cpu, "title arch vendor aliases ids threads_per_core always_hybrid pmus evidence"));
  PMUKIT_TRY(check_texts(cpu, {"title", "arch", "vendor", "evidence"}));
  PMUKIT_TRY(make_lists(cpu, {"aliases", "ids", "pmus"}));
  PMUKIT_TRY(check_range(member(cpu, "threads_per_core"), 1, 64));
  if (const DraftNode* pmus = member(cpu, "pmus")) {
    for (const DraftNode& item : members(*pmus)) PMUKIT_TRY(check_listed_pmu(item, draft.documents, known));
  }
  if (const DraftNode* ids = member(cpu, "ids")) PMUKIT_TRY(add_cpu_rules(draft, cpu, *ids));
  return {};
}

}  // namespace

Result<void> finish_descriptors(catalog::Draft& draft, const DraftNode& known) {
  for (const std::string_view wanted : {"pmu", "cpu"}) {
    for (DraftNode& kind : members(draft.documents)) {
      if (kind.key != wanted) continue;
      PMUKIT_TRY(expect_table(kind));
      for (DraftNode& document : members(kind)) {
        drop_false_members(document);
        PMUKIT_TRY(wanted == "pmu" ? finish_pmu_descriptor(document)
                                   : finish_cpu_descriptor(draft, document, known));
      }
    }
  }
  return {};
}

}  // namespace pmukit::import
