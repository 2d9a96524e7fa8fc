#include "tools/import/perfmon_rows.hpp"

#include <algorithm>
#include <array>
#include <unordered_set>

#include "base/format.hpp"
#include "base/text.hpp"
#include "tools/import/terms.hpp"

namespace pmukit::import {
namespace {

/// The driver's code for a fixed or free-running uncore counter.
constexpr std::string_view kUncoreFixedCode = "0xff";

/// Intel numbers free-running counters; the driver selects them by a unit mask of its own.
struct FreeRunning {
  std::string_view names;  // A glob, whose '?' is the number of the memory controller or of the port.
  std::string_view unit;
  std::uint64_t umask;
};
constexpr auto kFreeRunning = std::to_array<FreeRunning>({
    {"UNC_*MC?_TOTAL_REQCOUNT_FREERUN", "imc_free_running_", 0x10},
    {"UNC_*MC?_RDCAS_COUNT_FREERUN", "imc_free_running_", 0x20},
    {"UNC_*MC?_WRCAS_COUNT_FREERUN", "imc_free_running_", 0x30},
    {"UNC_M_CLOCKTICKS_FREERUN", "imc_free_running", 0x10},
    {"UNC_IIO_CLOCKTICKS_FREERUN", "iio_free_running", 0x10},
    {"UNC_IIO_BANDWIDTH_IN.PART?_FREERUN", "iio_free_running", 0x20},
    {"UNC_IIO_BANDWIDTH_OUT.PART?_FREERUN", "iio_free_running", 0x30},
});

/// On these the driver has the socket's clock on the first C-box, and no PMU for it alone.
constexpr auto kClockOnCbox =
    std::to_array<std::string_view>({"sandybridge", "ivybridge", "haswell", "broadwell", "skylake"});

void drop_field(JsonRow& row, std::string_view key) {
  std::erase_if(row.fields, [&](const auto& field) { return same_name(field.key, key); });
}

void set_field(JsonRow& row, std::string_view key, std::string_view value) {
  catalog::DraftAttribute field{std::string(key), std::string(value)};
  drop_field(row, key);
  row.fields.push_back(std::move(field));
}

bool is_placeholder(std::string_view value) {
  return value.empty() || same_name(value, "null") || same_name(value, "na") || same_name(value, "tbd");
}

bool is_set(const JsonRow& row, std::string_view key) {
  return !row[key].empty() && parse_unsigned(to_lower(row[key])) != 0;
}

/// False if the driver's code for it isn't known.
bool select_free_running(JsonRow& row) {
  const std::string name(row["EventName"]);
  const auto* known = std::find_if(kFreeRunning.begin(), kFreeRunning.end(),
                                   [&](const FreeRunning& each) { return matches_glob(each.names, name); });
  if (known == kFreeRunning.end()) return false;
  const auto digit = std::find_if(name.begin(), name.end(), is_digit);
  const unsigned number = digit == name.end() ? 0 : static_cast<unsigned>(*digit - '0');
  const bool numbers_the_box = known->unit.ends_with('_');
  set_field(row, "Unit", numbers_the_box ? format("{}{}", known->unit, number) : std::string(known->unit));
  set_field(row, "EventCode", kUncoreFixedCode);
  set_field(row, "UMask", hex(known->umask + (numbers_the_box ? 0 : number)));
  return true;
}

void select_fixed(JsonRow& row, std::string_view model) {
  set_field(row, "EventCode", kUncoreFixedCode);
  drop_field(row, "UMask");
  if (!same_name(row["EventName"], "UNC_CLOCK.SOCKET")) return;
  const bool is_on_cbox = std::find(kClockOnCbox.begin(), kClockOnCbox.end(), model) != kClockOnCbox.end();
  set_field(row, "Unit", is_on_cbox ? "cbox_0" : "clock");
}

/// Intel's `Filter` only names the registers that may narrow an event, unless FILTER_VALUE fills one.
void read_filter(JsonRow& row) {
  if (row["Filter"].empty()) return;
  const auto value = parse_unsigned(to_lower(row["FILTER_VALUE"]));
  if (same_name(row["Filter"], "Filter1") && value && *value != 0 && *value >> 32 == 0) {
    set_field(row, "Filter", "config1=" + hex(*value << 32));
    drop_field(row, "FILTER_VALUE");
  } else {
    set_field(row, "FilterFields", row["Filter"]);
    drop_field(row, "Filter");
  }
}

/// Only the QPI's `event` field reaches ExtSel, and older power units have no `umask`: such bits go into
/// `config`.
void set_bits_without_fields(JsonRow& row) {
  const std::string pmu = pmu_of_unit(row["Unit"]);
  if (row["Unit"].empty() || pmu == "uncore_qpi" || !row["Filter"].empty()) return;
  std::uint64_t bits = 0;
  if (parse_unsigned(row["ExtSel"]) == 1) {
    bits |= std::uint64_t{1} << 21;
    drop_field(row, "ExtSel");
  }
  if (const auto umask = parse_unsigned(to_lower(row["UMask"]));
      pmu == "uncore_pcu" && umask && *umask <= 0xff) {
    bits |= *umask << 8;
    drop_field(row, "UMask");
  }
  if (bits != 0) set_field(row, "Filter", "config=" + hex(bits));
}

/// A request or a response of the matrix.
struct MatrixPart {
  std::string_view name;
  std::uint64_t bits;
  const JsonRow* row;
};

Result<std::vector<MatrixPart>> matrix_parts(const RowContext& context, const std::vector<JsonRow>& rows,
                                             std::string_view key) {
  constexpr std::size_t kMostParts = 256;
  std::vector<MatrixPart> parts;
  for (const JsonRow& row : rows) {
    if (is_placeholder(row[key])) continue;
    const auto bits = parse_unsigned(to_lower(row["MATRIX_VALUE"]));
    if (!bits) {
      return fail(ErrorKind::bad_input,
                  format("MATRIX_VALUE is '{:.80}', which is no number", row["MATRIX_VALUE"]), {},
                  row.origin.text());
    }
    if (row["MATRIX_REGISTER"] == "1") {
      context.notes.push_back(format("{}: left out {}, which only the second offcore register takes",
                                     row.origin.text(), row[key]));
      continue;
    }
    if (parts.size() == kMostParts) {
      return fail(ErrorKind::limit, format("a side of the matrix has more than {} rows", kMostParts), {},
                  row.origin.text());
    }
    parts.push_back({row[key], *bits, &row});
  }
  return parts;
}

/// Some files count a response's bits from bit 16, where its field starts, and some from bit 0.
Result<void> align_responses(std::vector<MatrixPart>& responses) {
  if (std::all_of(responses.begin(), responses.end(),
                  [](const MatrixPart& part) { return (part.bits & 0xffff) == 0; }))
    return {};
  for (MatrixPart& part : responses) {
    if (part.bits >> 48 != 0)
      return fail(ErrorKind::bad_input, "the response is wider than 48 bits", {}, part.row->origin.text());
    part.bits <<= 16;
  }
  return {};
}

}  // namespace

Result<void> add_perfmon_row(const RowContext& context, JsonRow row) {
  std::erase_if(row.fields, [](const auto& field) { return is_placeholder(field.value); });
  if (row["PEBS"].empty() && is_set(row, "Precise")) set_field(row, "PEBS", "1");
  if (!row["Unit"].empty()) {
    set_field(row, "PerPkg", "1");
    if (same_name(row["Counter"], "FIXED")) select_fixed(row, context.table.model);
    if (same_name(row["CounterType"], "FREERUN") && !select_free_running(row)) {
      context.notes.push_back(
          format("{}: left out {}, a free-running counter whose code in Linux isn't known", row.origin.text(),
                 row["EventName"]));
      return {};
    }
  }
  read_filter(row);
  set_bits_without_fields(row);
  return add_json_row(context, row);
}

Result<void> add_offcore_matrix(const RowContext& context, const std::vector<JsonRow>& rows) {
  const auto requests = PMUKIT_TRY(matrix_parts(context, rows, "MATRIX_REQUEST"));
  auto responses = PMUKIT_TRY(matrix_parts(context, rows, "MATRIX_RESPONSE"));
  PMUKIT_TRY(align_responses(responses));

  // Every CPU that has a matrix file has this code, but the table's own row is better: it has the counters.
  catalog::DraftEvent base{.terms = {{"event", 0xb7}, {"umask", 0x01}}};
  std::unordered_set<std::string> named;
  for (const catalog::DraftEvent& event : context.table.events) {
    named.insert(to_upper(event.name));
    if (same_name(event.name, "OFFCORE_RESPONSE")) base = event;
  }
  base.topic = "offcore";
  base.details.clear();
  for (const MatrixPart& request : requests) {
    for (const MatrixPart& response : responses) {
      catalog::DraftEvent event = base;
      event.name = to_upper(format("OFFCORE_RESPONSE.{}.{}", request.name, response.name));
      if (!named.insert(event.name).second) continue;
      term_slot(event.terms, "offcore_rsp") = request.bits | response.bits;
      event.description =
          format("{}; response: {}", (*request.row)["DESCRIPTION"], (*response.row)["DESCRIPTION"]);
      event.origin = request.row->origin;
      context.table.events.push_back(std::move(event));
    }
  }
  return {};
}

}  // namespace pmukit::import
