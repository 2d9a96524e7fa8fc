#include "tools/import/json_rows.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "base/format.hpp"
#include "base/text.hpp"
#include "tools/import/terms.hpp"

namespace pmukit::import {
namespace {

enum class KeyRole : std::uint8_t {
  code,              // The term that selects the event; 0 is a code.
  term,              // A term, left out when it is 0.
  high_byte,         // Bits 8 and up of a term.
  event_attribute,   // Kept as text.
  event_flag,        // Kept as text, unless it is 0.
  metric_attribute,  // Kept as text, on the metric.
  shared_attribute,  // Kept as text, on both.
  elsewhere,         // Read by name, or of no use.
};

struct JsonKey {
  std::string_view name;
  KeyRole role;
  std::string_view field;
};

// In the order in which terms are written.
constexpr auto kJsonKeys = std::to_array<JsonKey>({
    {"EventCode", KeyRole::code, "event"},
    {"ConfigCode", KeyRole::code, "config"},
    {"EventidCode", KeyRole::code, "eventid"},
    {"ExtSel", KeyRole::high_byte, "event"},
    {"UMask", KeyRole::term, "umask"},
    {"UMaskExt", KeyRole::high_byte, "umask"},
    {"UMask2", KeyRole::high_byte, "umask"},
    {"CounterMask", KeyRole::term, "cmask"},
    {"Invert", KeyRole::term, "inv"},
    {"EdgeDetect", KeyRole::term, "edge"},
    {"AnyThread", KeyRole::term, "any"},
    {"Equal", KeyRole::term, "eq"},
    {"PortMask", KeyRole::term, "ch_mask"},
    {"FCMask", KeyRole::term, "fc_mask"},
    {"NodeType", KeyRole::term, "type"},
    {"RdWrMask", KeyRole::term, "rdwrmask"},
    {"EnAllCores", KeyRole::term, "enallcores"},
    {"EnAllSlices", KeyRole::term, "enallslices"},
    {"SliceId", KeyRole::term, "sliceid"},
    {"ThreadMask", KeyRole::term, "threadmask"},
    {"Counter", KeyRole::event_attribute},
    {"CounterHTOff", KeyRole::event_attribute},
    {"CounterType", KeyRole::event_attribute},
    {"PEBScounters", KeyRole::event_attribute},
    {"FilterFields", KeyRole::event_attribute},
    {"RetirementLatencyMean", KeyRole::event_attribute},
    {"RetirementLatencyMin", KeyRole::event_attribute},
    {"RetirementLatencyMax", KeyRole::event_attribute},
    {"Data_LA", KeyRole::event_flag},
    {"Deprecated", KeyRole::event_flag},
    {"Errata", KeyRole::event_flag},
    {"Experimental", KeyRole::event_flag},
    {"PEBS", KeyRole::event_flag},
    {"PerPkg", KeyRole::event_flag},
    {"TakenAlone", KeyRole::event_flag},
    {"CollectPEBSRecord", KeyRole::event_flag},
    {"L1_Hit_Indication", KeyRole::event_flag},
    {"PRECISE_STORE", KeyRole::event_flag},
    {"Speculative", KeyRole::event_flag},
    {"PDISTCounter", KeyRole::event_attribute},
    {"MetricConstraint", KeyRole::metric_attribute},
    {"MetricgroupNoGroup", KeyRole::metric_attribute},
    {"DefaultMetricgroupName", KeyRole::metric_attribute},
    {"DefaultShowEvents", KeyRole::metric_attribute},
    {"AggregationMode", KeyRole::shared_attribute},
    {"Compat", KeyRole::shared_attribute},
    {"ArchStdEvent", KeyRole::elsewhere},
    {"BriefDescription", KeyRole::elsewhere},
    {"BriefDescript6ion", KeyRole::elsewhere},
    {"PublicDescription", KeyRole::elsewhere},
    {"PublicDescrition", KeyRole::elsewhere},
    {"EventName", KeyRole::elsewhere},
    {"ELLC", KeyRole::elsewhere},
    {"Offmodule", KeyRole::elsewhere},
    {"ProgrammingRestriction", KeyRole::elsewhere},
    {"Offcore", KeyRole::elsewhere},
    {"Precise", KeyRole::elsewhere},
    {"Description", KeyRole::elsewhere},
    {"Filter", KeyRole::elsewhere},
    {"MetricExpr", KeyRole::elsewhere},
    {"MetricGroup", KeyRole::elsewhere},
    {"MetricName", KeyRole::elsewhere},
    {"MetricThreshold", KeyRole::elsewhere},
    {"MSRIndex", KeyRole::elsewhere},
    {"MSRValue", KeyRole::elsewhere},
    {"SampleAfterValue", KeyRole::elsewhere},
    {"ScaleUnit", KeyRole::elsewhere},
    {"Unit", KeyRole::elsewhere},
});

/// Units whose PMU isn't "uncore_" and the unit in lower case.
constexpr auto kUnitPmus = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"", "cpu"},
    {"core", "cpu"},
    {"default_core", "cpu"},
    {"CBO", "uncore_cbox"},
    {"QPI LL", "uncore_qpi"},
    {"SBO", "uncore_sbox"},
    {"iMPH-U", "uncore_arb"},
    {"UPI LL", "uncore_upi"},
    {"CPU-M-CF", "cpum_cf"},
    {"CPU-M-SF", "cpum_sf"},
    {"PAI-CRYPTO", "pai_crypto"},
    {"PAI-EXT", "pai_ext"},
    {"L3PMC", "amd_l3"},
    {"DFPMC", "amd_df"},
    {"UMCPMC", "amd_umc"},
});
/// Units that are the PMU's own name.
constexpr auto kOwnNamePrefixes =
    std::to_array<std::string_view>({"cpu", "hisi_", "imx", "ali_", "arm_", "uncore_"});

/// Intel lists the events of its fixed counters under codes that only the kernel's own table understands.
struct FixedEvent {
  std::string_view name;
  std::string_view terms;
};
constexpr auto kFixedEvents = std::to_array<FixedEvent>({
    {"INST_RETIRED.ANY", "event=0xc0"},
    {"INST_RETIRED.ANY_P", "event=0xc0"},
    {"CPU_CLK_UNHALTED.THREAD", "event=0x3c"},
    {"CPU_CLK_UNHALTED.CORE", "event=0x3c"},
    {"CPU_CLK_UNHALTED.THREAD_ANY", "event=0x3c,any=1"},
    {"CPU_CLK_UNHALTED.REF", "event=0x00,umask=0x03"},
});

/// The small cores' fixed counters 4 to 6, by the unit mask of the table's pseudo-code. Linux 6.12 knows them
/// only by these codes (intel_skt_event_constraints), and would put the table's on a general counter.
constexpr auto kFixedTopdownEvents = std::to_array<std::pair<std::uint64_t, std::string_view>>({
    {5, "event=0x73"},
    {6, "event=0x9c,umask=0x01"},
    {7, "event=0xc2,umask=0x02"},
});

/// A number, or the first of a list, which is the default.
Result<std::uint64_t> row_number(const JsonRow& row, std::string_view key) {
  const std::string_view text = row[key];
  if (text.empty()) return 0;
  if (const auto value = parse_unsigned(to_lower(trim(cut(text, ',').first)))) return *value;
  return fail(ErrorKind::bad_input, format("{} is '{:.80}', which is no number of up to 64 bits", key, text),
              "write it in decimal, or in hexadecimal after 0x", row.origin.text());
}

std::string_view either(std::string_view first, std::string_view second) {
  return first.empty() ? second : first;
}

/// Sets what events and metrics have in common.
template <class Row>
Result<void> describe_row(Row& out, const RowContext& context, const JsonRow& row) {
  out.pmu = row["Unit"].empty() ? context.core_pmu : pmu_of_unit(row["Unit"]);
  out.origin = row.origin;
  const std::string_view details = either(row["PublicDescription"], row["PublicDescrition"]);
  out.description = either(either(row["BriefDescription"], row["BriefDescript6ion"]), details);
  if (details != out.description) out.details = details;
  std::replace_if(out.description.begin(), out.description.end(), is_space, ' ');

  const std::string_view scale = row["ScaleUnit"];
  if (scale.empty()) return {};
  const auto [rest, fault] = std::from_chars(scale.begin(), scale.end(), out.scale);
  if (fault != std::errc() || !std::isfinite(out.scale)) {
    return fail(ErrorKind::bad_input,
                format("ScaleUnit is '{:.80}', which doesn't start with a number", scale),
                "write it like 64Bytes", row.origin.text());
  }
  out.unit = trim({rest, scale.end()});
  return {};
}

void doubt(const RowContext& context, catalog::DraftEvent& event, const std::string& why) {
  context.notes.push_back(format("{}: {}: {}", event.origin.text(), event.name, why));
  add_attribute(event.attributes, "Unverified", why);
}

Result<void> read_extra_register(const RowContext& context, catalog::DraftEvent& event, const JsonRow& row) {
  const std::uint64_t index = PMUKIT_TRY(row_number(row, "MSRIndex"));
  const std::uint64_t value = PMUKIT_TRY(row_number(row, "MSRValue"));
  const std::string_view field = index == 0x1a6 || index == 0x1a7   ? "offcore_rsp"
                                 : index >= 0x3e0 && index <= 0x3e3 ? "offmodule_rsp"
                                 : index == 0x3f6                   ? "ldlat"
                                 : index == 0x3f7                   ? "frontend"
                                                                    : "";
  if (!field.empty()) {
    term_slot(event.terms, field) = value;
  } else if (index != 0) {
    // No PMU has this field, so the event is refused rather than counted without its register.
    term_slot(event.terms, "msr_" + hex(index)) = value;
    doubt(context, event, format("it needs the register {}, which pmukit doesn't know", hex(index)));
  }
  return {};
}

Result<void> read_listed_key(catalog::DraftEvent& event, const JsonKey& key, const JsonRow& row) {
  const std::string_view text = row[key.name];
  if (text.empty()) return {};
  if (key.role == KeyRole::event_attribute || key.role == KeyRole::shared_attribute ||
      (key.role == KeyRole::event_flag && text != "0")) {
    add_attribute(event.attributes, key.name, text);
  }
  if (key.field.empty()) return {};
  std::uint64_t value = PMUKIT_TRY(row_number(row, key.name));
  if (key.role == KeyRole::high_byte) {
    if (value >> 56 != 0) {
      return fail(ErrorKind::bad_input, format("{} is wider than 56 bits", key.name), {}, row.origin.text());
    }
    value <<= 8;
  }
  if (value != 0 || key.role == KeyRole::code) term_slot(event.terms, key.field) |= value;
  return {};
}

Result<void> reencode_fixed_event(catalog::DraftEvent& event, const JsonRow& row) {
  // Some Atoms give this name to a real event of the general counters.
  const bool is_bus_clock =
      same_name(event.name, "CPU_CLK_UNHALTED.REF") && term_value(event.terms, "event") == 0x3c;
  if (is_bus_clock || !row["Compat"].empty()) return {};
  if (term_value(event.terms, "event") == 0 && event.name.starts_with("TOPDOWN_")) {
    for (const auto& [umask, terms] : kFixedTopdownEvents) {
      if (term_value(event.terms, "umask") != umask) continue;
      event.terms = PMUKIT_TRY(parse_terms(terms));
      return {};
    }
  }
  for (const auto& [name, terms] : kFixedEvents) {
    if (same_name(name, event.name)) event.terms = PMUKIT_TRY(parse_terms(terms));
  }
  return {};
}

/// An I/O stack's unit mask may hold PortMask and FCMask above its 8 bits, where the driver has other fields.
void split_io_mask(catalog::DraftEvent& event) {
  const std::uint64_t umask = term_value(event.terms, "umask");
  if (event.pmu != "uncore_iio" || umask <= 0xff) return;
  term_slot(event.terms, "umask") = umask & 0xfff;
  term_slot(event.terms, "ch_mask") |= umask >> 12 & 0xfff;
  term_slot(event.terms, "fc_mask") |= umask >> 24;
}

/// Cascade Lake's older names are "OFFCORE_RESPONSE:request=A:response=B", which Linux now writes with dots.
std::string plain_name(std::string_view written) {
  std::string name(written);
  for (const std::string_view tag : {":request=", ":response="}) {
    if (const std::size_t at = name.find(tag); at != std::string::npos) name.replace(at, tag.size(), ".");
  }
  return name;
}

Result<void> add_row_event(const RowContext& context, const JsonRow& row) {
  catalog::DraftEvent event{.name = plain_name(row["EventName"]), .topic = context.topic};
  PMUKIT_TRY(describe_row(event, context, row));
  event.period = PMUKIT_TRY(row_number(row, "SampleAfterValue"));
  if (row["ConfigCode"].empty() && row["EventidCode"].empty()) event.terms = {{"event", 0}};
  for (const JsonKey& key : kJsonKeys) {
    if (key.role != KeyRole::elsewhere) PMUKIT_TRY(read_listed_key(event, key, row));
  }
  Result<Terms> filter = parse_terms(row["Filter"]);
  if (!filter) return fail_at(row.origin.text(), filter.error());
  for (const auto& [field, value] : *filter) term_slot(event.terms, field) |= value;
  PMUKIT_TRY(read_extra_register(context, event, row));
  split_io_mask(event);
  PMUKIT_TRY(reencode_fixed_event(event, row));

  for (const catalog::DraftAttribute& field : row.fields) {
    const auto is_it = [&](const JsonKey& key) { return same_name(key.name, field.key); };
    if (std::any_of(kJsonKeys.begin(), kJsonKeys.end(), is_it)) continue;
    add_attribute(event.attributes, field.key, field.value);
    // Whatever field the key stands for, it is 0 already.
    if (!field.value.empty() && parse_unsigned(to_lower(field.value)) != 0) {
      const std::string why = format("the key '{}' is unknown, and isn't encoded", field.key);
      doubt(context, event, why);
      // A number may well be bits of the code.
      if (parse_unsigned(to_lower(field.value)))
        add_attribute(event.attributes, "Refused", "In its table, " + why);
    }
  }
  context.table.events.push_back(std::move(event));
  return {};
}

Result<void> add_row_metric(const RowContext& context, const JsonRow& row) {
  catalog::DraftMetric metric{.name = std::string(row["MetricName"]),
                              .expression = std::string(row["MetricExpr"]),
                              .threshold = std::string(row["MetricThreshold"]),
                              .groups = std::string(row["MetricGroup"])};
  if (metric.expression.empty()) {
    return fail(ErrorKind::bad_input, format("the metric '{}' has no MetricExpr", metric.name), {},
                row.origin.text());
  }
  PMUKIT_TRY(describe_row(metric, context, row));
  for (const catalog::DraftAttribute& field : row.fields) {
    const auto* key = std::find_if(kJsonKeys.begin(), kJsonKeys.end(),
                                   [&](const JsonKey& each) { return same_name(each.name, field.key); });
    if (key == kJsonKeys.end()) {
      context.notes.push_back(
          format("{}: {}: the key '{}' is unknown", row.origin.text(), metric.name, field.key));
    } else if (key->role == KeyRole::metric_attribute || key->role == KeyRole::shared_attribute) {
      add_attribute(metric.attributes, key->name, field.value);
    }
  }
  context.table.metrics.push_back(std::move(metric));
  return {};
}

}  // namespace

std::string pmu_of_unit(std::string_view unit) {
  for (const auto& [name, pmu] : kUnitPmus) {
    if (same_name(name, unit)) return std::string(pmu);
  }
  const std::string lower = to_lower(unit);
  const auto starts_it = [&](std::string_view prefix) { return lower.starts_with(prefix); };
  return std::any_of(kOwnNamePrefixes.begin(), kOwnNamePrefixes.end(), starts_it) ? lower : "uncore_" + lower;
}

Result<void> add_json_row(const RowContext& context, const JsonRow& row) {
  const bool is_event = !row["EventName"].empty();
  const bool is_metric = !row["MetricName"].empty();
  const auto leave_out = [&](std::string_view why) {
    context.notes.push_back(format("{}: {}", row.origin.text(), why));
  };
  if (!row["LegacyConfigCode"].empty() || !row["LegacyCacheCode"].empty()) {
    leave_out("left out a generic event, since those are built in");
    return {};
  }
  if (is_event) PMUKIT_TRY(add_row_event(context, row));
  if (is_metric) return add_row_metric(context, row);
  if (!row["MetricExpr"].empty()) {
    leave_out("left out a formula that has no MetricName");
  } else if (!is_event) {
    leave_out("left out a row that has no EventName or MetricName");
  }
  return {};
}

}  // namespace pmukit::import
