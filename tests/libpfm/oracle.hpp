// The installed libpfm4, and specs made from what it lists.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <random>
#include <string>
#include <vector>

#include "base/format.hpp"
#include "base/text.hpp"
#include "compat/libpfm/import/library.hpp"
#include "support/result.hpp"

namespace pmukit::test {

namespace pfm = import::pfm;

inline const pfm::Library& original() {
  static const pfm::Library library = must(pfm::Library::installed());
  return library;
}

/// Calls `visit(pmu, event)` for each event of libpfm4's. With `every_box` false, boxes after the first are
/// left out.
template <class Visit>
void for_each_event(bool every_box, Visit visit) {
  const pfm::ListedPmu* previous = nullptr;
  for (const pfm::ListedPmu& pmu : original().pmus()) {
    const bool is_repeat = previous != nullptr && pmu.record.type == libpfm::PmuType::uncore &&
                           previous->event_names == pmu.event_names;
    previous = &pmu;
    if (pmu.name == "perf_raw" || (is_repeat && !every_box)) continue;
    for (const int index : pmu.events) visit(pmu, must(original().list_event(index)));
  }
}

/// The event alone, and with each of its masks.
inline std::vector<std::string> plain_specs(const pfm::ListedPmu& pmu, const pfm::ListedEvent& event) {
  std::vector<std::string> specs = {format("{}::{}", pmu.name, event.item.name)};
  for (const pfm::Item& mask : event.masks) specs.push_back(format("{}:{}", specs.front(), mask.name));
  return specs;
}

/// Specs that libpfm4 accepts and then encodes wrongly, so that it is no guide.
inline bool is_mishandled(const std::string& spec) {
  const std::string text = to_lower(spec);
  const auto has = [&](std::string_view part) { return text.find(part) != std::string::npos; };
  return ((has("snbep_") || has("ivbep_")) && has("cf=010")) ||    // It drops the core filter's top bit.
         text.find("cores_c") != text.rfind("cores_c") ||          // It keeps the last occupancy selector.
         (has("skx_unc_pcu") && has("occupancy") && has("t=")) ||  // The threshold clears edge and invert.
         (has("lmem") && (has(":loc") || has(".loc"))) ||          // They are one bit, and the last wins.
         (has("slm::page_walks") && has("e="));                    // It misses that an alias sets e twice.
}

/// Masks and modifiers at random, of which about half are refused.
class RandomSpecs {
 public:
  /// PMUKIT_LIBPFM_ROUNDS makes the run longer.
  static std::size_t rounds(std::size_t usual) {
    const char* given = std::getenv("PMUKIT_LIBPFM_ROUNDS");  // NOLINT(concurrency-mt-unsafe)
    return parse_unsigned(given != nullptr ? given : "").value_or(usual);
  }

  /// `more` are attributes to choose from besides the event's own.
  std::string make(const pfm::ListedPmu& pmu, const pfm::ListedEvent& event,
                   const std::vector<std::string>& more = {}) {
    std::vector<std::string> parts;
    // libpfm4 notices a second copy of an attribute, but not a third. Aliases bring copies of their own.
    bool has_alias = !event.item.equivalent.empty();
    for (std::size_t n = event.masks.empty() ? 0 : below(5); n > 0; --n) {
      const pfm::Item mask = pick(event.masks);
      if (mask.equivalent.empty() || !std::exchange(has_alias, true)) add(parts, std::string(mask.name), 1);
    }
    if (!has_alias && below(12) == 0) parts.push_back(hex(below(2) == 0 ? below(256) : below(0x20000)));
    for (std::size_t n = event.modifiers.empty() ? 0 : below(4); n > 0; --n)
      add(parts, modifier(pick(event.modifiers)), has_alias ? 1 : 2);
    for (std::size_t n = more.empty() ? 0 : below(3); n > 0; --n) add(parts, pick(more), 1);
    if (below(40) == 0)
      parts.push_back(pick(std::vector<std::string>{"", "nonesuch", "c", "i=2", "u=", "0xg"}));
    std::string spec = format("{}::{}", pmu.name, event.item.name);
    for (const std::string& part : parts) append(spec, "{}{}", below(8) == 0 ? '.' : ':', part);
    return below(4) == 0 ? to_lower(spec) : spec;
  }

 private:
  std::uint64_t below(std::uint64_t bound) { return random_() % bound; }

  template <class Item>
  Item pick(const std::vector<Item>& items) {
    return items[below(items.size())];
  }

  static void add(std::vector<std::string>& parts, std::string part, int most_copies) {
    const auto is_copy = [&](const std::string& other) {
      return same_name(cut(other, '=').first, cut(part, '=').first);
    };
    if (std::count_if(parts.begin(), parts.end(), is_copy) < most_copies) parts.push_back(std::move(part));
  }

  std::string modifier(const pfm::Item& item) {
    if (!item.is_integer)
      return format("{}{}", item.name, pick(std::vector<const char*>{"", "=1", "=1", "=0", "=y", "=F"}));
    return format(
        "{}={}", item.name,
        pick(std::vector<const char*>{"0", "1", "1", "2", "3", "010", "0x10", "31", "200", "256", "5000"}));
  }

  std::mt19937_64 random_{4};  // NOLINT(cert-msc32-c,cert-msc51-cpp): every run tries the same specs.
};

}  // namespace pmukit::test
