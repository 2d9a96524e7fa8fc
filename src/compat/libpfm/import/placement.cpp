#include "compat/libpfm/import/placement.hpp"

#include <algorithm>

#include "base/format.hpp"
#include "events/toml/node.hpp"

namespace pmukit::import::pfm {
namespace {

using catalog::DraftNode;

std::span<const DraftNode> members_of(const DraftNode& node, std::string_view key) {
  const DraftNode* found = member(node, key);
  return found != nullptr ? members(*found) : std::span<const DraftNode>();
}

Result<std::string> text_or_empty(const DraftNode& node, std::string_view key) {
  const DraftNode* found = member(node, key);
  return found != nullptr ? expect_text(*found) : std::string();
}

Result<std::uint64_t> number_or_zero(const DraftNode& node, std::string_view key) {
  const DraftNode* found = member(node, key);
  return found != nullptr ? expect_unsigned(*found) : 0U;
}

Result<libpfm::Layout> read_layout(const DraftNode& document) {
  const std::string name = PMUKIT_TRY(text_or_empty(document, "layout"));
  if (name.empty() || name == "plain") return libpfm::Layout::plain;
  if (name == "filters") return libpfm::Layout::filters;
  if (name == "extended") return libpfm::Layout::extended;
  if (name == "netburst") return libpfm::Layout::netburst;
  return fault_in(document, format("unknown layout '{}'", name),
                  "the layouts are plain, filters, extended and netburst");
}

Result<void> read_models(const catalog::Draft& draft, const DraftNode& document, Placement& placement) {
  const std::string vendor = PMUKIT_TRY(text_or_empty(document, "vendor"));
  placement.by_vendor = !vendor.empty();
  for (const DraftNode& cpu : members_of(draft.documents, "cpu")) {
    if (!placement.by_vendor || text_or_empty(cpu, "vendor").value_or("") != vendor) continue;
    const bool has_cores = placement.family == catalog::kCorePmu;
    if (has_cores || find_descriptor(draft, cpu.key, placement.family) != nullptr)
      placement.models.push_back(cpu.key);
  }
  for (const DraftNode& item : members_of(document, "except"))
    std::erase(placement.models, PMUKIT_TRY(expect_text(item)));
  for (const DraftNode& item : members_of(document, "models")) {
    placement.models.push_back(PMUKIT_TRY(expect_text(item)));
    if (find_descriptor(draft, placement.models.back(), placement.family) == nullptr) {
      return fault_in(item,
                      format("[cpu.{}] has no PMU named '{}'", placement.models.back(), placement.family));
    }
  }
  return {};
}

Result<Placement> read_placement(const catalog::Draft& draft, const DraftNode& document) {
  PMUKIT_TRY(
      expect_keys(document, "models vendor except pmu control layout empty_filter not_on events rows masks"));
  Placement placement{.name = document.key};
  placement.family = PMUKIT_TRY(text_or_empty(document, "pmu"));
  placement.control = PMUKIT_TRY(number_or_zero(document, "control"));
  placement.layout = PMUKIT_TRY(read_layout(document));
  placement.empty_filter = PMUKIT_TRY(number_or_zero(document, "empty_filter"));
  placement.not_on = PMUKIT_TRY(text_or_empty(document, "not_on"));
  if (const DraftNode* rows = member(document, "rows")) placement.has_rows = !is_false(*rows);
  if (const DraftNode* masks = member(document, "masks")) placement.has_masks = !is_false(*masks);
  PMUKIT_TRY(read_models(draft, document, placement));
  for (const DraftNode& event : members_of(document, "events")) {
    PMUKIT_TRY(expect_keys(event, "code alias description"));
    AddedEvent& added = placement.events.emplace_back(AddedEvent{.name = event.key});
    added.description = PMUKIT_TRY(text_or_empty(event, "description"));
    added.alias = PMUKIT_TRY(text_or_empty(event, "alias"));
    added.code = PMUKIT_TRY(number_or_zero(event, "code"));
  }
  return placement;
}

}  // namespace

Result<std::vector<Placement>> take_placements(catalog::Draft& draft) {
  std::vector<Placement> placements;
  for (const DraftNode& document : members_of(draft.documents, "libpfm")) {
    placements.push_back(PMUKIT_TRY(read_placement(draft, document)));
  }
  std::erase_if(std::get<DraftNode::Children>(draft.documents.value),
                [](const DraftNode& kind) { return kind.key == "libpfm"; });
  return placements;
}

const DraftNode* find_descriptor(const catalog::Draft& draft, std::string_view model,
                                 std::string_view family) {
  const DraftNode* cpus = member(draft.documents, "cpu");
  const DraftNode* pmus = member(draft.documents, "pmu");
  const DraftNode* cpu = cpus != nullptr && pmus != nullptr ? member(*cpus, model) : nullptr;
  if (cpu == nullptr) return nullptr;
  for (const DraftNode& listed : members_of(*cpu, "pmus")) {
    const DraftNode* pmu = member(*pmus, expect_text(listed).value_or(""));
    const std::string name = pmu != nullptr ? text_or_empty(*pmu, "name").value_or("") : "";
    if (name == family || (family == catalog::kCorePmu && name.starts_with("armv"))) return pmu;
  }
  return nullptr;
}

}  // namespace pmukit::import::pfm
