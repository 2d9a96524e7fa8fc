#include "events/encode/resolve.hpp"

#include <linux/perf_event.h>

#include <algorithm>
#include <array>

#include "base/format.hpp"
#include "base/text.hpp"
#include "events/catalog/draft.hpp"
#include "events/encode/generic.hpp"
#include "events/encode/papi.hpp"
#include "events/platform/cpu_id.hpp"
#include "events/spec/perf_syntax.hpp"
#include "events/spec/punctuation.hpp"

namespace pmukit {
namespace {

bool is_core_family(std::string_view family) {
  return family == catalog::kCorePmu || family.starts_with("cpu_");
}

/// Calls `visit` with each PMU of the platform that counts `row`.
template <class Visit>
void for_each_pmu(const Platform& platform, catalog::EventRow row, Visit visit) {
  const std::string_view family = row.pmu();
  const auto cores = platform.core_pmus();
  // A hybrid design that is sold with its big cores alone has a plain "cpu".
  const bool plain = family == catalog::kCorePmu || (family == "cpu_core" && cores.front()->name == "cpu");
  const std::string_view identifier = plain ? std::string_view() : row.attribute("Compat");
  for (const Pmu* pmu : plain ? cores : platform.pmus(family)) {
    if (identifier.empty() || !pmu->type || matches_whole(identifier, pmu->identifier)) visit(*pmu);
  }
}

/// Appends a row and its namesakes, at most once on each PMU. False if no PMU counts any of them.
Result<bool> append_rows(Events& out, const Platform& platform, catalog::EventRow first, bool namesakes,
                         const Pmu* only) {
  const std::size_t start = out.size();
  for (std::optional row = first; row; row = namesakes ? row->next_namesake() : std::nullopt) {
    const auto earlier_end = static_cast<std::ptrdiff_t>(out.size());
    for_each_pmu(platform, *row, [&](const Pmu& pmu) {
      const auto is_on_it = [&](const Event& event) { return event.pmu == &pmu; };
      if (only != nullptr && only != &pmu) return;
      if (std::none_of(out.begin() + static_cast<std::ptrdiff_t>(start), out.begin() + earlier_end, is_on_it))
        append_blank(out, pmu);
    });
    for (auto event = out.begin() + earlier_end; event != out.end(); ++event)
      PMUKIT_TRY(apply_row(*event, *row));
  }
  if (out.size() > start + 1 && out.back().pmu->name == "cpu_core")  // As for generic events, big cores lead.
    std::rotate(out.begin() + static_cast<std::ptrdiff_t>(start), out.end() - 1, out.end());
  return out.size() > start;
}

Result<void> append_or_stand_in(Events& out, const Platform& platform, catalog::EventRow row,
                                bool namesakes) {
  if (PMUKIT_TRY(append_rows(out, platform, row, namesakes, nullptr))) return {};
  if (is_core_family(row.pmu())) {
    return fail(ErrorKind::no_pmu, format("only {} cores count it, and this machine has none", row.pmu()),
                "`pmukit list --pmus` shows what it has");
  }
  return apply_row(append_blank(out, platform.undescribed_pmu(row.pmu())), row);
}

Result<bool> append_from_tables(Events& out, const Platform& platform, std::string_view name,
                                const Pmu* only) {
  const Result<Model>& model = platform.model();
  if (!model) return fail(model.error());
  const std::span<const Model> core_models = platform.core_models();
  const std::size_t start = out.size();
  for (std::size_t i = 0; i < core_models.size(); ++i) {
    const Pmu* core = platform.core_pmus()[i];
    const auto row = core_models[i].find_event(name);
    if (row && (only == nullptr || only == core)) PMUKIT_TRY(append_rows(out, platform, *row, true, core));
  }
  if (out.size() > start) {
    // Where the catalog lacks a core type or the name, the driver may know it.
    for (const Pmu* core : only == nullptr ? platform.core_pmus() : std::span<const Pmu* const>()) {
      const Alias* alias = platform.model_of(*core).find_event(name) ? nullptr : core->alias(name);
      if (alias == nullptr) continue;
      PMUKIT_TRY(apply_alias(append_blank(out, *core), *alias));
      out.back().name = out[start].name;
    }
    return true;
  }
  for (const catalog::Table& table : model->tables()) {
    const auto row = table.find_event(name);
    if (!row || (!core_models.empty() && row->pmu() == catalog::kCorePmu)) continue;
    if (only == nullptr) {
      PMUKIT_TRY(append_or_stand_in(out, platform, *row, true));
      return true;
    }
    if (PMUKIT_TRY(append_rows(out, platform, *row, true, only))) return true;
  }
  for (const catalog::Table& table : model->common_tables()) {
    const auto row = table.find_event(name);
    if (row && PMUKIT_TRY(append_rows(out, platform, *row, true, only))) return true;
  }
  return false;
}

Result<bool> append_builtin(Events& out, const Platform& platform, std::string_view name, const Pmu* only) {
  const bool core = only == nullptr || only->kind == PmuKind::core;
  if (const Symbol* symbol = find_symbol(name)) {
    if (symbol->kind == EventKind::generic) {
      if (core) append_generic(out, platform, PERF_TYPE_HARDWARE, symbol->config, only);
      return core;
    }
    const auto home = symbol->kind == EventKind::tool ? BuiltinPmu::tool : BuiltinPmu::software;
    if (only != nullptr && only != &platform.builtin(home)) return false;
    append_symbol(out, platform, *symbol);
    return true;
  }
  const auto cache = core ? parse_cache_event(name) : std::nullopt;
  if (!cache) return false;
  if (!is_valid_cache_event(*cache)) {
    return fail(ErrorKind::usage, format("there is no such thing as {}", cache_event_description(*cache)),
                "`pmukit list cache` shows the cache events");
  }
  append_generic(out, platform, PERF_TYPE_HW_CACHE, *cache, only);
  return true;
}

/// A name that several kinds of PMU define would add up unlike things.
Result<bool> append_aliases(Events& out, const Platform& platform, std::string_view name) {
  const Pmu* first = nullptr;
  for (const Pmu* pmu : platform.all_pmus()) {
    const Alias* alias = pmu->alias(name);
    if (alias == nullptr) continue;
    if (first == nullptr) first = pmu;
    if (first->family != pmu->family && (first->kind != PmuKind::core || pmu->kind != PmuKind::core)) {
      if (first->kind == PmuKind::core) continue;
      return fail(ErrorKind::ambiguous,
                  format("both {} and {} have an event of that name", first->family, pmu->family),
                  format("write {0}/{2}/ or {1}/{2}/", first->family, pmu->family, alias->name));
    }
    PMUKIT_TRY(apply_alias(append_blank(out, *pmu), *alias));
  }
  return first != nullptr;
}

}  // namespace

std::vector<const Pmu*> pmus_of_row(const Platform& platform, catalog::EventRow row) {
  std::vector<const Pmu*> pmus;
  for_each_pmu(platform, row, [&](const Pmu& pmu) { pmus.push_back(&pmu); });
  return pmus;
}

Result<void> append_row(Events& out, const Platform& platform, catalog::EventRow row) {
  return append_or_stand_in(out, platform, row, false);
}

Result<void> append_namesakes(Events& out, const Platform& platform, catalog::EventRow first) {
  return append_or_stand_in(out, platform, first, true);
}

void append_generic(Events& out, const Platform& platform, std::uint32_t type, std::uint64_t config,
                    const Pmu* only) {
  const auto cores = platform.core_pmus();
  const Symbol* symbol = type == PERF_TYPE_HARDWARE ? find_symbol(EventKind::generic, config) : nullptr;
  for (const Pmu* pmu : cores) {
    if (only != nullptr && only != pmu) continue;
    Event& event = append_blank(out, *pmu);
    event.name = symbol != nullptr            ? std::string(symbol->name)
                 : type == PERF_TYPE_HW_CACHE ? cache_event_name(config)
                                              : "";
    event.kind = EventKind::generic;
    event.type = type;
    event.config[0] = config | (cores.size() > 1 ? std::uint64_t{pmu->type.value_or(0)} << 32 : 0);
    if (cores.size() > 1 && !pmu->name.starts_with("cpu")) use_arm_code(platform, event);
  }
}

void append_symbol(Events& out, const Platform& platform, const Symbol& symbol) {
  if (symbol.kind == EventKind::generic)
    return append_generic(out, platform, PERF_TYPE_HARDWARE, symbol.config);
  const bool tool = symbol.kind == EventKind::tool;
  Event& event = append_blank(out, platform.builtin(tool ? BuiltinPmu::tool : BuiltinPmu::software));
  event.name = symbol.name;
  event.kind = symbol.kind;
  event.config[0] = symbol.config;
  if (tool || symbol.config == PERF_COUNT_SW_CPU_CLOCK || symbol.config == PERF_COUNT_SW_TASK_CLOCK)
    event.unit = "ns";
}

void append_raw(Events& out, const Platform& platform, std::uint64_t code) {
  const auto cores = platform.core_pmus();
  for (const Pmu* pmu : cores) {
    Event& event = append_blank(out, *pmu);
    event.name = format("r{:x}", code);
    event.config[0] = code;
    if (cores.size() == 1 && !pmu->type) event.type = PERF_TYPE_RAW;
  }
}

Result<bool> append_masked(Events& out, const Platform& platform, std::string_view event,
                           std::string_view mask) {
  std::array<char, 256> name;  // Twice the longest in any vendor's table.
  if (event.size() + 1 + mask.size() > name.size()) return false;
  char* end = std::copy(event.begin(), event.end(), name.data());
  *end++ = '.';
  return append_from_tables(out, platform, {name.data(), std::copy(mask.begin(), mask.end(), end)}, nullptr);
}

Result<bool> append_named(Events& out, const Platform& platform, std::string_view name, const Pmu* only) {
  if (const Alias* alias = only != nullptr ? only->alias(name) : nullptr) {
    PMUKIT_TRY(apply_alias(append_blank(out, *only), *alias));
    return true;
  }
  // `branches` and `l1d` are perf's; Knights Corner's BRANCHES and Haswell's L1D are the tables'.
  const auto is_upper = [](char c) { return c >= 'A' && c <= 'Z'; };
  const bool builtin_first = std::none_of(name.begin(), name.end(), is_upper) || has_any(name, "-");
  if (builtin_first && PMUKIT_TRY(append_builtin(out, platform, name, only))) return true;
  if (PMUKIT_TRY(append_from_tables(out, platform, name, only))) return true;
  if (!builtin_first && PMUKIT_TRY(append_builtin(out, platform, name, only))) return true;
  if (PMUKIT_TRY(append_preset(out, platform, name, only))) return true;
  if (only != nullptr) return false;
  if (is_raw_code(name)) {
    append_raw(out, platform, PMUKIT_TRY(parse_raw_code(name)));
    return true;
  }
  return name.find('.') == name.npos ? append_aliases(out, platform, name) : false;
}

}  // namespace pmukit
