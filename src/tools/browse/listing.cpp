#include "tools/browse/listing.hpp"

#include <linux/perf_event.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/format.hpp"
#include "base/text.hpp"
#include "events/catalog/order.hpp"
#include "events/encode/generic.hpp"
#include "events/encode/resolve.hpp"
#include "events/machine/tracefs.hpp"

namespace pmukit::browse {
namespace {

constexpr std::pair<std::string_view, Category> kCategoryNames[] = {
    {"hw", Category::hardware},   {"hardware", Category::hardware},
    {"sw", Category::software},   {"software", Category::software},
    {"hwcache", Category::cache}, {"tracepoint", Category::tracepoint},
    {"pmu", Category::pmu}};

class Lister {
 public:
  Lister(const Platform& platform, const Search& search) : platform_(platform), search_(search) {}

  Result<Listing> run() {
    if (!platform_.model()) return fail(platform_.model().error());
    add_builtins();
    add_tables();
    add_aliases();
    add_tracepoints();
    return std::move(listing_);
  }

 private:
  std::string_view keep(std::string text) { return listing_.made_text.emplace_back(std::move(text)); }

  void add(const Entry& entry) {
    if (search_.has_categories() ? search_.has(entry.category)
                                 : search_.matches({entry.name, entry.description, entry.topic, entry.pmu}))
      listing_.entries.push_back(entry);
  }

  /// One entry for each instance that the driver is not known to lack.
  void add_builtin(const Events& events, std::string_view description, Category category) {
    const std::string_view topic = category == Category::software ? "software"
                                   : category == Category::cache  ? "generic cache"
                                                                  : "generic";
    for (const Event& event : events) {
      const GenericMapping mapping = generic_mapping(platform_, event);
      if (mapping.support == GenericSupport::absent || mapping.refused) continue;
      Entry entry{keep(event.name), event.pmu->family, description, topic,
                  event.pmu->type || event.kind == EventKind::tool};
      entry.category = category;
      add(entry);
    }
  }

  void add_builtins() {
    for (const Symbol& symbol : symbols()) {
      Events events;
      append_symbol(events, platform_, symbol);
      add_builtin(events, symbol.description,
                  symbol.kind == EventKind::generic ? Category::hardware : Category::software);
    }
    for (const std::uint64_t config : cache_events()) {
      Events events;
      append_generic(events, platform_, PERF_TYPE_HW_CACHE, config);
      add_builtin(events, keep(cache_event_description(config)), Category::cache);
    }
  }

  void add_row(catalog::EventRow row, const Pmu* pmu) {
    Entry entry{row.name(), pmu != nullptr ? std::string_view(pmu->family) : row.pmu(), row.description(),
                row.topic(), pmu != nullptr && pmu->type};
    for (const catalog::Attribute attribute : row.attributes()) {
      entry.deprecated |= attribute.key == "Deprecated" && attribute.value != "0";
      entry.refused |= attribute.key == "Refused";
      entry.unverified |= attribute.key == "Unverified" || entry.refused;
    }
    entry.row = row;
    add(entry);
  }

  void add_tables() {
    const auto start = static_cast<std::ptrdiff_t>(listing_.entries.size());
    const auto by_name = [](const Entry& a, const Entry& b) { return catalog::name_less(a.name, b.name); };
    const std::span<const Model> core_models = platform_.core_models();
    for (std::size_t i = 0; i < core_models.size(); ++i) {
      for (const catalog::EventRow row : core_models[i].events()) add_row(row, platform_.core_pmus()[i]);
    }
    std::map<std::string_view, const Pmu*> first_pmu;
    for (const catalog::EventRow row :
         core_models.empty() ? platform_.model()->events() : std::vector<catalog::EventRow>()) {
      const auto [known, added] = first_pmu.try_emplace(row.pmu());
      if (added) {
        const auto pmus = pmus_of_row(platform_, row);
        known->second = pmus.empty() ? nullptr : pmus.front();
      }
      add_row(row, known->second);
    }
    std::map<std::string_view, bool> has_family;
    for (const catalog::Table& table : platform_.model()->common_tables()) {
      for (const catalog::EventRow row : table.events()) {
        const auto [known, added] = has_family.try_emplace(row.pmu());
        if (added) known->second = !platform_.pmus(row.pmu()).empty();
        const auto pmus = known->second ? pmus_of_row(platform_, row) : std::vector<const Pmu*>();
        if (!pmus.empty()) add_row(row, pmus.front());
      }
    }
    auto& entries = listing_.entries;
    std::stable_sort(entries.begin() + start, entries.end(), by_name);
    const auto is_repeat = [](const Entry& a, const Entry& b) { return a.name == b.name && a.pmu == b.pmu; };
    entries.erase(std::unique(entries.begin() + start, entries.end(), is_repeat), entries.end());
  }

  void add_aliases() {
    std::set<std::pair<std::string_view, std::string_view>> seen;
    for (const Pmu* pmu : platform_.all_pmus()) {
      for (const Alias& alias : pmu->aliases) {
        if (!seen.emplace(pmu->family, alias.name).second) continue;
        add({keep(format("{}/{}/", pmu->family, alias.name)), pmu->family,
             keep(format("The driver's name for {}", alias.terms)), "driver", pmu->type.has_value()});
      }
    }
  }

  void add_tracepoints() {
    const std::optional<std::string>& root = platform_.machine().root();
    if (!root) return;
    auto names = sysfs::read_tracepoint_names(*root);
    if (!names) {
      listing_.tracepoint_fault = std::move(names.error());
      return;
    }
    std::sort(names->begin(), names->end());
    for (std::string& name : *names)
      add({.name = keep(std::move(name)),
           .pmu = "tracepoint",
           .present = true,
           .category = Category::tracepoint});
  }

  const Platform& platform_;
  const Search& search_;
  Listing listing_;
};

}  // namespace

Search::Search(std::span<const std::string> words) {
  for (const std::string& argument : words) {
    for (const std::string_view word : split(argument, ' ')) words_.emplace_back(word);
  }
  for (const std::string& word : words_) {
    for (const auto& [name, category] : kCategoryNames) {
      if (same_name(word, name)) categories_.push_back(category);
    }
  }
  if (categories_.size() != words_.size()) categories_.clear();
}

bool Search::has(Category category) const { return std::ranges::count(categories_, category) != 0; }

bool Search::matches(std::initializer_list<std::string_view> texts) const {
  return std::all_of(words_.begin(), words_.end(), [&](const std::string& word) {
    // libpfm4 and OProfile write a colon where the tables have a dot.
    const std::string_view name = *texts.begin();
    if (const auto [event, mask] = cut(word, ':');
        !mask.empty() && !event.empty() && name.find('.') != name.npos) {
      if (matches_glob(format("{}.{}*", event, mask), name)) return true;
    }
    if (!is_glob(word))
      return std::any_of(texts.begin(), texts.end(),
                         [&](std::string_view text) { return contains_name(text, word); });
    return matches_glob(word, name);
  });
}

bool Search::wants_tracepoints() const {
  return std::any_of(words_.begin(), words_.end(), [](const std::string& word) {
    return word.find(':') != std::string::npos || same_name(word, "tracepoint");
  });
}

Result<Listing> list_events(const Platform& platform, const Search& search) {
  return Lister(platform, search).run();
}

}  // namespace pmukit::browse
