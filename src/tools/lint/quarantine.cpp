#include "tools/lint/quarantine.hpp"

#include <algorithm>

#include "base/format.hpp"
#include "base/text.hpp"
#include "events/catalog/writer.hpp"
#include "tools/import/linux.hpp"
#include "tools/lint/rules.hpp"

namespace pmukit::lint {

Result<void> refuse_shared_codes(catalog::Draft& draft) {
  const auto file = PMUKIT_TRY(catalog::Catalog::from_bytes(PMUKIT_TRY(catalog::write(draft)), "new tables"));
  for (catalog::DraftTable& table : draft.tables) {
    if (table.source != import::kLinuxSource || table.model.empty()) continue;
    const Platform platform = PMUKIT_TRY(Platform::describe({file}, table.model));
    Findings findings;
    check_duplicates(findings, platform, entries_of(*file, platform));
    for (const Finding& finding : findings) {
      if (finding.severity != Severity::error || finding.source != table.source) continue;
      const std::string why = format("{}: {}", join(finding.events, ", "), finding.message);
      draft.notes.push_back(format("{}: refused {}", finding.place, why));
      for (catalog::DraftEvent& event : table.events) {
        if (std::ranges::count(finding.events, event.name) != 0)
          event.attributes.push_back({"Refused", "Its table is at fault in " + why});
      }
    }
  }
  return {};
}

}  // namespace pmukit::lint
