#include "cli/script/helper/fields.hpp"

#include <algorithm>
#include <array>

#include "base/format.hpp"
#include "base/text.hpp"

namespace pmukit::commands {
namespace {

struct FieldName {
  std::string_view name;
  std::uint64_t needs;  // Any of these PERF_SAMPLE_* bits; 0 if it needs none.
};

/// In the order of the enumeration.
constexpr std::array<FieldName, 19> kFieldNames = {{
    {"comm", PERF_SAMPLE_TID},
    {"pid", PERF_SAMPLE_TID},
    {"tid", PERF_SAMPLE_TID},
    {"cpu", PERF_SAMPLE_CPU},
    {"time", PERF_SAMPLE_TIME},
    {"period", 0},
    {"event", 0},
    {"trace", 0},
    {"addr", PERF_SAMPLE_ADDR},
    {"data_src", PERF_SAMPLE_DATA_SRC},
    {"weight", PERF_SAMPLE_WEIGHT_TYPE},
    {"ip", PERF_SAMPLE_IP},
    {"sym", PERF_SAMPLE_IP},
    {"symoff", PERF_SAMPLE_IP},
    {"dso", PERF_SAMPLE_IP},
    {"srcline", PERF_SAMPLE_IP},
    {"brstack", PERF_SAMPLE_BRANCH_STACK},
    {"brstacksym", PERF_SAMPLE_BRANCH_STACK},
    {"phys_addr", PERF_SAMPLE_PHYS_ADDR},
}};

Result<Field> field_named(std::string_view name) {
  std::vector<std::string_view> all;
  for (const FieldName& field : kFieldNames) {
    if (same_name(field.name, name)) return static_cast<Field>(all.size());
    all.push_back(field.name);
  }
  return fail(ErrorKind::usage, format("unknown field '{}'", name), "use " + join(all, ", "));
}

/// The kind of event that a list is for, which may be empty, and its words.
std::pair<std::string_view, std::vector<std::string_view>> parts_of(std::string_view list) {
  const std::size_t colon = list.find(':');
  return {colon == std::string_view::npos ? "" : list.substr(0, colon), split(list.substr(colon + 1), ',')};
}

bool has_recorded(const perfdata::EventType& event, const FieldName& field) {
  return field.needs == 0 || event.has(field.needs);
}

}  // namespace

Result<Fields> Fields::choose(const perfdata::EventType& event, std::span<const std::string> lists) {
  const bool is_tracepoint = event.attr.type == PERF_TYPE_TRACEPOINT;
  const bool shows_code = !is_tracepoint || event.has(PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_STACK_USER);
  Fields fields;
  for (const Field field : {Field::comm, Field::tid, Field::cpu, Field::time, Field::event, Field::trace})
    fields.set(field, true);
  for (const Field field : {Field::ip, Field::sym, Field::symoff, Field::dso}) fields.set(field, shows_code);
  fields.set(Field::period, !is_tracepoint);

  const std::string_view own_kind = is_tracepoint                           ? "trace"
                                    : event.attr.type == PERF_TYPE_SOFTWARE ? "sw"
                                                                            : "hw";
  for (const std::string& list : lists) {
    const auto [kind, words] = parts_of(list);
    if (!kind.empty() && kind != "hw" && kind != "sw" && kind != "trace") {
      return fail(ErrorKind::usage, format("unknown kind of event '{}'", kind), "use hw, sw or trace");
    }
    Fields chosen = words.empty() || (words[0][0] != '+' && words[0][0] != '-') ? Fields() : fields;
    for (const std::string_view word : words) {
      chosen.set(PMUKIT_TRY(field_named(word.substr(word[0] == '+' || word[0] == '-' ? 1 : 0))),
                 word[0] != '-');
    }
    if (kind.empty() || kind == own_kind) fields = chosen;
  }
  for (std::size_t i = 0; i < kFieldNames.size(); ++i) {
    if (!has_recorded(event, kFieldNames[i])) fields.set(static_cast<Field>(i), false);
  }
  if (!is_tracepoint || !event.has(PERF_SAMPLE_RAW)) fields.set(Field::trace, false);
  return fields;
}

Result<void> check_recorded(std::span<const perfdata::EventType> events, std::span<const std::string> lists) {
  for (const std::string& list : lists) {
    for (const std::string_view word : parts_of(list).second) {
      if (word[0] == '-') continue;
      const FieldName& field =
          kFieldNames[static_cast<std::size_t>(PMUKIT_TRY(field_named(word.substr(word[0] == '+' ? 1 : 0))))];
      if (std::ranges::any_of(events,
                              [&](const perfdata::EventType& event) { return has_recorded(event, field); }))
        continue;
      return fail(ErrorKind::usage, format("the recording's samples have no {}", field.name),
                  "record it, or leave it out of -F");
    }
  }
  return {};
}

}  // namespace pmukit::commands
