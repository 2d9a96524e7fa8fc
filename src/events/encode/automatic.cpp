// Chooses the dialect of one event. The spec's punctuation says which dialects could read it.
#include <algorithm>

#include "base/format.hpp"
#include "base/text.hpp"
#include "events/encode/dialects.hpp"
#include "events/encode/libpfm.hpp"
#include "events/encode/naming.hpp"
#include "events/encode/resolve.hpp"
#include "events/spec/perf_syntax.hpp"
#include "events/spec/punctuation.hpp"

namespace pmukit {
namespace {

/// OProfile's tables allow no period below 500, and no unit mask is above 255.
constexpr std::uint64_t kSmallestPeriod = 256;

/// Tries dialects on one spec, and keeps the first reading.
class DialectAttempts {
 public:
  DialectAttempts(Events& out, const Platform& platform, std::string_view spec)
      : out_(out), platform_(platform), spec_(spec), start_(out.size()) {}

  [[nodiscard]] bool found() const { return chosen_.has_value(); }
  /// Whether no dialect so far knows the name, as opposed to refusing the rest of the spec.
  [[nodiscard]] bool unknown() const { return !found() && (!error_ || is_unknown(*error_)); }

  /// A reading that differs from an earlier one makes the spec ambiguous.
  void attempt(Dialect dialect) {
    const std::size_t end = out_.size();
    Result<void> read = encode_one(out_, platform_, spec_, dialect);
    if (read && !found()) {
      chosen_ = dialect;
      return;
    }
    const std::span<const Event> first = std::span(out_).subspan(start_, end - start_);
    const std::span<const Event> second = std::span(out_).subspan(end);
    if (read && !ambiguity_ && !same_meaning(first, second)) {
      const auto name = [](std::optional<Dialect> of) { return to_string(of.value_or(Dialect::perf)); };
      ambiguity_ = Error{ErrorKind::ambiguous,
                         format("{} reads it as {}, and {} as {}", name(chosen_), spell_bits(first.front()),
                                name(dialect), spell_bits(second.front())),
                         "write one of those, or choose with --dialect"};
    }
    if (!read && (!error_ || (is_unknown(*error_) && !is_unknown(read.error()))))
      error_ = std::move(read.error());
    out_.resize(end);
  }

  /// The error of the next attempt replaces those so far.
  void forget_errors() { error_.reset(); }

  Result<void> finish() {
    if (ambiguity_) return fail(*std::move(ambiguity_));
    return found() ? Result<void>() : fail(std::move(error_).value_or(Error{}));
  }

 private:
  static bool is_unknown(const Error& error) { return error.kind == ErrorKind::unknown_event; }

  Events& out_;
  const Platform& platform_;
  std::string_view spec_;
  std::size_t start_;
  std::optional<Dialect> chosen_;
  std::optional<Error> error_;
  std::optional<Error> ambiguity_;
};

/// A name means one thing in every dialect, so the first that knows it is right.
void read_bare_name(DialectAttempts& attempts) {
  for (const Dialect dialect : {Dialect::perf, Dialect::libpfm, Dialect::pmcstat, Dialect::ocount}) {
    if (attempts.unknown()) attempts.attempt(dialect);
  }
}

/// `name:letters`, where the letters are perf's modifiers unless they are also a unit mask.
void read_modified_name(DialectAttempts& attempts, const Platform& platform, std::string_view name,
                        std::string_view letters) {
  attempts.attempt(Dialect::perf);
  const bool levels_only = letters == "u" || letters == "k" || letters == "uk";
  if (attempts.found() && ((levels_only && has_any(name, ".")) || find_symbol(name) != nullptr)) return;
  if (attempts.unknown() || is_libpfm_unit_mask(platform, name, letters)) attempts.attempt(Dialect::libpfm);
}

/// `name:field...`: libpfm4's masks and modifiers, OProfile's numbers, or a tracepoint.
void read_fields(DialectAttempts& attempts, const ColonFields& fields, bool numbered) {
  const std::string_view name = fields.parts[0];
  if (numbered) attempts.attempt(Dialect::ocount);
  // libpfm4's only number is a raw mask, in hexadecimal.
  if (!numbered || fields.parts[1].starts_with("0x")) attempts.attempt(Dialect::libpfm);
  if (!attempts.unknown()) return;
  if (name == to_lower(name) && !has_any(name, ".")) attempts.forget_errors();
  attempts.attempt(Dialect::perf);
}

/// `EVENT:MASK`, perhaps with `:u` or `:k`, where a core's table has `EVENT.MASK`: every dialect takes that
/// row.
bool read_table_row(Events& out, const Platform& platform, const ColonFields& fields) {
  const bool has_level = fields.count == 3 && (fields.parts[2] == "u" || fields.parts[2] == "k");
  if (fields.count != 2 && !has_level) return false;
  const std::size_t start = out.size();
  const Result<bool> found = append_masked(out, platform, fields.parts[0], fields.parts[1]);
  if (!found || !*found || out.back().pmu->kind != PmuKind::core) {
    out.resize(start);
    return false;
  }
  for (Event& event : std::span(out).subspan(start)) {
    if (has_level) choose_levels(event.modifiers, fields.parts[2] == "u", fields.parts[2] == "k");
  }
  return true;
}

Result<void> encode_with_colons(Events& out, const Platform& platform, std::string_view spec) {
  if (spec.substr(spec.find(':')).starts_with("::")) return encode_libpfm(out, platform, spec);
  const ColonFields fields(spec);
  if (fields.has_empty) return encode_perf(out, platform, spec);
  if (is_digit(spec[0]) || (fields.parts[0].size() == 3 && is_breakpoint(spec)))
    return encode_perf(out, platform, spec);
  DialectAttempts attempts(out, platform, spec);
  if (fields.count == 2 && is_modifier_run(fields.parts[1])) {
    read_modified_name(attempts, platform, fields.parts[0], fields.parts[1]);
    return attempts.finish();
  }
  const auto number = is_digit(fields.parts[1][0]) ? parse_c_unsigned(fields.parts[1]) : std::nullopt;
  if (number >= kSmallestPeriod && !fields.parts[1].starts_with("0x"))
    return encode_oprofile(out, platform, fields, Dialect::operf);
  if (fields.count > 2 && fields.parts[2].size() == 1 && is_digit(fields.parts[2][0]))
    return encode_oprofile(out, platform, fields, Dialect::ocount);
  if (number && fields.count > 2 && !fields.parts[1].starts_with("0x"))
    return encode_oprofile(out, platform, fields, Dialect::operf);
  if (!number && read_table_row(out, platform, fields)) return {};
  read_fields(attempts, fields, number && fields.count == 2);
  return attempts.finish();
}

Result<void> encode_automatic(Events& out, const Platform& platform, std::string_view spec) {
  if (has_any(spec, "/*?") || length_through_symbol(spec) != 0) return encode_perf(out, platform, spec);
  if (has_any(spec, ",")) return encode_pmcstat(out, platform, spec);
  if (has_any(spec, ":")) return encode_with_colons(out, platform, spec);
  DialectAttempts attempts(out, platform, spec);
  read_bare_name(attempts);
  return attempts.finish();
}

}  // namespace

Result<void> encode_one(Events& out, const Platform& platform, std::string_view spec, Dialect dialect) {
  switch (dialect) {
    case Dialect::perf:
      return encode_perf(out, platform, spec);
    case Dialect::libpfm:
      return encode_libpfm(out, platform, spec);
    case Dialect::pmcstat:
      return encode_pmcstat(out, platform, spec);
    case Dialect::ocount:
    case Dialect::operf:
      return encode_oprofile(out, platform, ColonFields(spec), dialect);
    case Dialect::automatic:
      break;
  }
  return encode_automatic(out, platform, spec);
}

}  // namespace pmukit
