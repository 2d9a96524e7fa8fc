// Chooses the dialect of one event. The spec's punctuation says which dialects could read it.
#include <algorithm>

#include "base/format.hpp"
#include "base/text.hpp"
#include "encode/dialects.hpp"
#include "encode/libpfm.hpp"
#include "encode/naming.hpp"
#include "encode/resolve.hpp"
#include "spec/perf_syntax.hpp"

namespace pmukit {
namespace {

/// OProfile's tables allow no period below 500, and no unit mask is above 255.
constexpr std::uint64_t kSmallestPeriod = 256;

/// Tries dialects on one spec, and keeps the first reading.
class Readings {
 public:
  Readings(Events& out, const Platform& platform, std::string_view spec)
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
void read_bare_name(Readings& readings) {
  for (const Dialect dialect : {Dialect::perf, Dialect::libpfm, Dialect::pmcstat, Dialect::ocount}) {
    if (readings.unknown()) readings.attempt(dialect);
  }
}

/// `name:letters`, where the letters are perf's modifiers unless they are also a unit mask.
void read_modified_name(Readings& readings, const Platform& platform, std::string_view name,
                        std::string_view letters) {
  readings.attempt(Dialect::perf);
  const bool levels_only = letters == "u" || letters == "k" || letters == "uk";
  if (readings.found() && (levels_only || find_symbol(name) != nullptr)) return;
  if (readings.unknown() || is_libpfm_unit_mask(platform, name, letters)) readings.attempt(Dialect::libpfm);
}

/// `name:field...`: libpfm4's masks and modifiers, OProfile's numbers, or a tracepoint.
void read_fields(Readings& readings, std::string_view spec) {
  const auto [name, fields] = cut(spec, ':');
  const auto first_number = parse_c_unsigned(cut(fields, ':').first);
  const bool numbered = first_number || parse_unsigned(cut(cut(fields, ':').second, ':').first);
  if (numbered && first_number >= kSmallestPeriod) readings.attempt(Dialect::operf);
  if (numbered && !readings.found()) readings.attempt(Dialect::ocount);
  const bool could_be_libpfm = !numbered || fields.find(':') == fields.npos || !is_digit(spec.back());
  if (could_be_libpfm && (!first_number || fields.starts_with("0x"))) {
    if (numbered && fields.find('=') != fields.npos) readings.forget_errors();
    readings.attempt(Dialect::libpfm);
  }
  if (!readings.found() && !numbered && fields.find(':') == fields.npos) readings.attempt(Dialect::ocount);
  if (!readings.unknown()) return;
  if (name == to_lower(name) && name.find('.') == name.npos) readings.forget_errors();
  readings.attempt(Dialect::perf);
}

Result<void> encode_automatic(Events& out, const Platform& platform, std::string_view spec) {
  bool colon = false;
  bool comma = false;
  bool perf_only = false;
  for (const char c : spec) {
    colon |= c == ':';
    comma |= c == ',';
    perf_only |= c == '/' || c == '*' || c == '?';
  }
  if (perf_only || (colon && (is_breakpoint(spec) || is_digit(spec[0]))))
    return encode_perf(out, platform, spec);
  if (colon && spec.find("::") != spec.npos) return encode_libpfm(out, platform, spec);
  if (comma) return encode_pmcstat(out, platform, spec);

  Readings readings(out, platform, spec);
  const std::size_t last = colon ? spec.rfind(':') : 0;
  const std::string_view name = spec.substr(0, last);
  if (!colon) {
    read_bare_name(readings);
  } else if (is_modifier_run(spec.substr(last + 1)) && name.find(':') == name.npos) {
    read_modified_name(readings, platform, name, spec.substr(last + 1));
  } else {
    read_fields(readings, spec);
  }
  return readings.finish();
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
      return encode_oprofile(out, platform, spec, dialect);
    case Dialect::automatic:
      break;
  }
  return encode_automatic(out, platform, spec);
}

}  // namespace pmukit
