// Rules about the native codes that a driver gives the generic events.
#include <algorithm>
#include <array>

#include "base/format.hpp"
#include "base/text.hpp"
#include "events/encode/resolve.hpp"
#include "tools/lint/rules.hpp"

namespace pmukit::lint {
namespace {

/// One row of a descriptor's generic map.
struct GenericRow {
  catalog::Node node;
  std::string name;  // In lower case.
  Config config;

  [[nodiscard]] bool is_miss() const { return name.ends_with("-misses"); }
  [[nodiscard]] bool is_time() const { return name.find("cycles") != std::string::npos; }
  /// "l1-dcache", "llc", "branch"; the name itself outside the cache events.
  [[nodiscard]] std::string_view subject() const {
    if (name.starts_with("branch")) return "branch";
    if (name.starts_with("cache-")) return "cache";
    for (const std::string_view operation : {"-load", "-store", "-prefetch"}) {
      if (const std::size_t at = name.find(operation); at != std::string::npos)
        return std::string_view(name).substr(0, at);
    }
    return is_time() ? "cycles" : std::string_view(name);
  }
};

/// A native event that a generic code selects.
struct Native {
  std::string name;
  std::string text;  // The name and its description.
};

/// Words of which an event about the subject has at least one.
constexpr auto kSubjectWords = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"cycles", "cycl,cyc,clk,clock,stall,empty"},
    {"instructions", "inst"},
    {"branch", "br_,branch,bac,brn"},
    {"cache", "cache,llc,l1,l2,l3,miss"},
    {"l1-dcache", "l1,dcache,data cache,dc_,load,store,data read,data write,prefetch"},
    {"l1-icache", "l1i,icache,i-cache,ic_,inst,code"},
    {"llc", "llc,l2,l3,ll_,last level,last-level"},
    {"dtlb", "dtlb,d_tlb,data tlb,data_tlb,erat,data access,data page"},
    {"itlb", "itlb,i_tlb,instruction tlb,l1_tlb,l1i_tlb,instruction fetch,code,i_side"},
});
constexpr std::string_view kMissWords = "miss,misp,mis_pred,mpred,refill,repl,walk,fill,reload,evict,i_state";
constexpr std::string_view kNoAccessWords = "miss,misp,mis_pred,mpred,refill";
constexpr std::string_view kTimeWords = "stall,cycles,duration,pending";

bool has_any(std::string_view text, std::string_view words) {
  const auto list = split(words, ',');
  return std::any_of(list.begin(), list.end(),
                     [&](std::string_view word) { return contains_name(text, word); });
}

/// Why `native` isn't what the generic name promises; empty if it may well be.
std::string_view misfit(const GenericRow& generic, const Native& native) {
  for (const auto& [subject, words] : kSubjectWords) {
    if (subject == generic.subject() && !has_any(native.text, words)) return "is about something else";
  }
  if (generic.is_time()) return {};
  // In a name such as DTLB_LOAD_MISSES.STLB_HIT, the last part says what is counted.
  const std::string_view last = std::string_view(native.name).substr(native.name.rfind('.') + 1);
  if (has_any(last, kTimeWords)) return "counts cycles";
  if (generic.is_miss() && !has_any(native.text, kMissWords)) return "doesn't count misses";
  if (!generic.is_miss() && has_any(last, kNoAccessWords)) return "counts misses";
  const bool says_load = has_any(native.text, "load,read,_ld,.ld");
  const bool says_store = has_any(native.text, "store,write,.st");
  if (generic.subject() == "branch" || says_load == says_store) return {};
  if (says_store && generic.name.find("-load") != std::string::npos) return "counts stores";
  return says_load && generic.name.find("-store") != std::string::npos ? "counts loads" : "";
}

std::uint64_t field_bits(const Pmu& pmu, std::initializer_list<std::string_view> names) {
  std::uint64_t bits = 0;
  for (const std::string_view name : names) {
    if (const Field* field = pmu.field(name); field != nullptr && field->word == 0) bits |= field->mask;
  }
  return bits;
}

/// The events that have the code, or else those whose unit masks add up to it.
std::vector<Native> natives_of(std::uint64_t code, const Pmu& pmu, Entries entries) {
  const std::uint64_t umask = field_bits(pmu, {"umask"});
  const std::uint64_t select = ~(umask | field_bits(pmu, {"cmask", "inv", "edge", "any", "pc"}));
  std::vector<Native> exact;
  std::vector<Native> parts;
  std::uint64_t known_masks = 0;
  for (const Entry& entry : entries) {
    if (entry.pmu != &pmu || !entry.config || (((*entry.config)[0] ^ code) & select) != 0) continue;
    const std::uint64_t bits = (*entry.config)[0];
    known_masks |= bits;
    if (bits != code && (bits & code & umask) == 0 && (code & umask) != 0) continue;
    (bits == code ? exact : parts)
        .push_back(
            {std::string(entry.row.name()), format("{} {}", entry.row.name(), entry.row.description())});
  }
  for (const Alias& alias : pmu.aliases) {
    Event event{.pmu = &pmu};
    if (apply_alias(event, alias) && event.config[0] == code) exact.push_back({alias.name, alias.name});
  }
  if (!exact.empty()) return exact;
  return (code & umask & ~known_masks) == 0 ? parts : std::vector<Native>();
}

/// Many PMUs can't tell a cache's loads from its stores, and the plain cache events repeat one of the caches.
bool are_related(const GenericRow& a, const GenericRow& b) {
  if (a.is_miss() != b.is_miss()) return false;
  if (a.is_time() && b.is_time()) return a.name.starts_with("stalled") == b.name.starts_with("stalled");
  const auto repeats = [](const GenericRow& plain, const GenericRow& cache) {
    return plain.subject() == "cache" && (cache.subject() == "llc" || cache.subject() == "l1-dcache");
  };
  return a.subject() == b.subject() || repeats(a, b) || repeats(b, a);
}

Finding generic_finding(const GenericRow& generic, Rule rule, std::string message) {
  return {.rule = rule,
          .events = {std::string(generic.node.key())},
          .message = std::move(message),
          .place = generic.node.origin()};
}

void check_generic_code(Findings& out, const GenericRow& generic, const Pmu& pmu, Entries entries) {
  const std::vector<Native> natives = natives_of(generic.config[0], pmu, entries);
  if (natives.empty()) {
    out.push_back(
        generic_finding(generic, Rule::generic_no_event,
                        format("it maps to {}, which is no event of {}", hex(generic.config[0]), pmu.name)));
    return;
  }
  // What an offcore response counts is in config1, whose bits no table names one by one.
  const auto fits = [&](const Native& native) { return misfit(generic, native).empty(); };
  if (generic.config[1] != 0 || std::any_of(natives.begin(), natives.end(), fits)) return;
  out.push_back(generic_finding(generic, Rule::generic_wrong_event,
                                format("it maps to {}, which is {} and {}", hex(generic.config[0]),
                                       natives.front().name, misfit(generic, natives.front()))));
  out.back().events.push_back(natives.front().name);
}

}  // namespace

void check_generic_map(Findings& out, catalog::Node descriptor, const Pmu& pmu, Entries entries) {
  const bool has_table =
      std::any_of(entries.begin(), entries.end(), [&](const Entry& entry) { return entry.pmu == &pmu; });
  std::vector<GenericRow> earlier;
  for (const catalog::Node node : descriptor["generic"].children()) {
    const GenericRow generic{node,
                             to_lower(node.key()),
                             {(node.is_branch() ? node["config"] : node).integer().value_or(0),
                              node["config1"].integer().value_or(0)}};
    // A note says how the code differs from what the name promises, and `explain` passes that on.
    if (!node["note"].text().empty()) continue;
    if (has_table) check_generic_code(out, generic, pmu, entries);
    for (const GenericRow& other : earlier) {
      if (other.config != generic.config || are_related(generic, other)) continue;
      out.push_back(
          generic_finding(generic, Rule::generic_shared_code,
                          format("these unrelated events both map to {}", code_text(generic.config))));
      out.back().events.emplace_back(other.node.key());
    }
    earlier.push_back(generic);
  }
}

}  // namespace pmukit::lint
