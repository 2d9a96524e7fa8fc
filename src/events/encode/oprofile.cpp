// OProfile's dialects: name[:mask[:kernel[:user]]] for ocount, and with a period after the name for operf.
#include <algorithm>
#include <array>

#include "base/format.hpp"
#include "base/text.hpp"
#include "events/catalog/order.hpp"
#include "events/encode/dialects.hpp"
#include "events/encode/resolve.hpp"

namespace pmukit {
namespace {

std::uint64_t unit_mask_of(const Event& event) {
  if (const Field* field = event.pmu->field("umask")) return field->get(event.config);
  return event.config[0] >> 32 & 0xff;  // OProfile lists these bits of a POWER8 code as a mask.
}

/// Whether the event sets nothing but its code and unit mask.
bool is_plain(const Event& event) {
  Config rest = event.config;
  for (const std::string_view name : {"event", "umask"}) {
    if (const Field* field = event.pmu->field(name)) rest.at(field->word) &= ~field->mask;
  }
  return rest == Config{};
}

Result<void> append_default_mask(Events& out, const Platform& platform, std::string_view name) {
  if (PMUKIT_TRY(append_named(out, platform, name))) return {};
  if (PMUKIT_TRY(append_tool_name(out, platform, "names", "oprofile", name))) return {};
  return unknown_name(name);
}

/// The event with a mask given by number: the named mask of that value, or else just those bits.
Result<void> append_numbered_mask(Events& out, const Platform& platform, std::string_view name,
                                  std::uint64_t mask) {
  if (!platform.model()) return fail(platform.model().error());
  const std::size_t start = out.size();
  const std::string prefix = std::string(name) + '.';
  std::vector<catalog::EventRow> rows;
  std::vector<std::string_view> qualified;
  std::optional<catalog::EventRow> plain;
  for (const catalog::Table& table : platform.model()->tables()) {
    rows.clear();
    if (const auto whole = table.find_event(name)) rows.push_back(*whole);
    catalog::append_starting_with(rows, table, prefix);
    // Trying the rows that state this mask first spares encoding the others.
    std::partition(rows.begin(), rows.end(), [&](catalog::EventRow row) {
      for (const catalog::Term term : row.terms()) {
        if (term.value == mask && term.field == "umask") return true;
      }
      return false;
    });
    for (const catalog::EventRow row : rows) {
      const bool encodes = append_named(out, platform, row.name()).value_or(false);
      const bool same = encodes && unit_mask_of(out[start]) == mask;
      if (same && is_plain(out[start])) return {};
      if (same) qualified.push_back(row.name());
      if (encodes && !plain && is_plain(out[start]) && (out[start].config[0] & 0xff) != 0) plain = row;
      out.resize(start);
    }
    if (!qualified.empty()) break;
  }
  if (qualified.size() > 1) {
    return fail(ErrorKind::ambiguous, format("{} is the mask of {}", hex(mask), join(qualified, " and ")),
                "give the mask's name instead of its number");
  }
  if (!qualified.empty()) return append_default_mask(out, platform, qualified.front());
  PMUKIT_TRY(append_default_mask(out, platform, plain ? plain->name() : name));
  for (Event& event : std::span(out).subspan(start)) {
    if (event.kind != EventKind::native)
      return fail(ErrorKind::usage, format("'{}' has no unit masks", name), "give 0 as its mask");
    PMUKIT_TRY(set_field(event, "umask", mask));
    event.name = format("{}:{}", cut(event.name, '.').first, hex(mask));
    event.row.reset();
  }
  return {};
}

Result<void> append_with_mask(Events& out, const Platform& platform, std::string_view name,
                              std::string_view mask) {
  if (mask.empty()) return append_default_mask(out, platform, name);
  if (const auto number = is_digit(mask[0]) ? parse_c_unsigned(mask) : std::nullopt)
    return *number == 0 ? append_default_mask(out, platform, name)
                        : append_numbered_mask(out, platform, name, *number);
  if (PMUKIT_TRY(append_masked(out, platform, name, mask))) return {};
  return unknown_name(format("{}.{}", name, mask));
}

}  // namespace

Result<void> encode_oprofile(Events& out, const Platform& platform, const ColonFields& fields,
                             Dialect dialect) {
  const bool has_period = dialect == Dialect::operf;
  const auto refuse = [&](std::string cause) {
    return fail(ErrorKind::usage, std::move(cause),
                has_period ? "operf's form is NAME:PERIOD[:MASK[:KERNEL[:USER]]]"
                           : "ocount's form is NAME[:MASK[:KERNEL[:USER]]]");
  };
  auto next = [&, at = std::size_t{0}]() mutable { return at < fields.count ? fields.parts.at(at++) : ""; };
  if (fields.count > (has_period ? 5U : 4U)) return refuse("it has too many fields");
  if (fields.has_empty) return refuse("a field is empty");
  const std::string_view name = next();
  const auto period = has_period ? parse_c_unsigned(next()) : std::nullopt;
  if (has_period && period.value_or(0) == 0) return refuse("no period above 0 follows the name");
  const std::string_view mask = next();
  const std::array<std::string_view, 2> levels = {next(), next()};
  for (const std::string_view level : levels) {
    if (!level.empty() && level != "0" && level != "1")
      return refuse(format("'{}' is neither 0 nor 1", level));
  }
  if (levels[0] == "0" && levels[1] == "0")
    return refuse("it leaves out both kernel and user mode, so nothing would count");

  const std::size_t start = out.size();
  PMUKIT_TRY(append_with_mask(out, platform, name, mask));
  for (Event& event : std::span(out).subspan(start)) {
    if (!levels[0].empty()) choose_levels(event.modifiers, levels[1] != "0", levels[0] != "0");
    event.period = period;
  }
  return {};
}

}  // namespace pmukit
