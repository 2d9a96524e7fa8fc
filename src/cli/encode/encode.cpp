#include "events/encode/encode.hpp"

#include <unistd.h>

#include "base/format.hpp"
#include "base/text.hpp"
#include "base/user_file.hpp"
#include "base/utf8.hpp"
#include "cli/shared/command.hpp"
#include "events/encode/generic.hpp"
#include "events/encode/respell.hpp"

namespace pmukit::commands {
namespace {

constexpr std::string_view kEncodeSummary = "Show the bits of events, or respell them for another tool";

/// The specs of the arguments, with each line of standard input for "-".
Result<std::vector<std::string>> gather_specs(const std::vector<std::string>& words, Dialect dialect) {
  std::vector<std::string> specs;
  const auto add = [&](std::string_view list) {
    for (const std::string_view spec : split_specs(list, dialect))
      specs.emplace_back(spec.empty() ? list : spec);
  };
  for (const std::string& word : words) {
    if (word != "-") {
      add(word);
      continue;
    }
    const std::string input = with_lf_line_ends(PMUKIT_TRY(read_text(STDIN_FILENO, "standard input")));
    for (const std::string_view line : split(input, '\n')) {
      if (!line.starts_with('#')) add(line);
    }
  }
  if (specs.empty()) return fail(ErrorKind::usage, "no event is named", "write `pmukit encode SPEC`");
  return specs;
}

class EncodedRows {
 public:
  explicit EncodedRows(cli::Format format)
      : brief_(format == cli::Format::table),
        rows_(STDOUT_FILENO, format,
              {{"spec"},       {"name"},         {"pmu"},          {"type", true},    {"config"},
               {"config1"},    {"config2"},      {"config3"},      {"exclude_user"},  {"exclude_kernel"},
               {"exclude_hv"}, {"exclude_idle"}, {"exclude_host"}, {"exclude_guest"}, {"precise_ip"},
               {"pinned"},     {"exclusive"},    {"modifiers"},    {"native_config"}, {"native_config1"},
               {"bp_type"},    {"period"},       {"frequency"},    {"scale"},         {"unit"},
               {"group"},      {"label"},        {"spelling"},     {"unverified"},    {"error"}}) {}

  void add(const Platform& platform, std::string_view spec, const Event& event, std::string_view spelling) {
    // A table shows only what isn't the default.
    const auto data = [&](cli::Cell cell) { return brief_ ? cli::Absent{} : cell; };
    const auto code = [&](std::uint64_t value, bool always) {
      return value != 0 || always ? cli::Cell(cli::Code{value}) : cli::Absent{};
    };
    const auto number = [](auto value) { return value ? cli::Cell(std::uint64_t{*value}) : cli::Absent{}; };
    const auto text = [](std::string_view value) { return value.empty() ? cli::Absent{} : cli::Cell(value); };
    const GenericMapping native = generic_mapping(platform, event);
    // On a hybrid CPU, a generic event's config holds its PMU's type.
    const bool has_type = event.type && (event.pmu->type || platform.core_pmus().size() == 1);
    const std::string_view doubt = event.row ? event.row->attribute("Unverified") : "";
    if (brief_ && !doubt.empty()) cli::say(format("{} is unverified: {}", event.name, doubt));
    const Modifiers& is = event.modifiers;
    const bool no_level =
        is.exclude_user && is.exclude_kernel && is.exclude_hv;  // perf has no letters for it.
    const std::string letters = modifier_letters(is) + (no_level && brief_ ? "(no level)" : "");
    rows_.add({spec,
               event.name,
               event.pmu->name,
               has_type ? number(event.type) : nullptr,
               code(event.config[0], true),
               code(event.config[1], !brief_),
               code(event.config[2], !brief_),
               code(event.config[3], false),
               data(is.exclude_user),
               data(is.exclude_kernel),
               data(is.exclude_hv),
               data(is.exclude_idle),
               data(is.exclude_host),
               data(is.exclude_guest),
               data(std::uint64_t{is.precise}),
               data(is.pinned),
               data(is.exclusive),
               text(letters),
               code(native.config[0], native.support == GenericSupport::mapped),
               code(native.config[1], false),
               event.breakpoint_type != 0 ? cli::Cell(std::uint64_t{event.breakpoint_type}) : cli::Absent{},
               number(event.period),
               number(event.frequency),
               event.scale != 1 ? cli::Cell(event.scale) : cli::Absent{},
               text(event.unit),
               number(event.group),
               data(text(event.label == spec ? std::string_view() : event.label)),
               text(spelling),
               data(text(doubt))});
  }

  void add_failure(std::string_view spec, const Error& error) {
    if (brief_) return cli::say(error.message());
    std::array<cli::Cell, kColumns> cells{spec};
    const std::string message = error.message();
    cells.back() = message;
    rows_.add(cells);
  }

  Result<void> flush() { return rows_.flush(); }

 private:
  static constexpr std::size_t kColumns = 30;
  bool brief_;
  cli::RowWriter rows_;
};

Result<int> run_encode(cli::Arguments arguments) {
  cli::Options options("encode", kEncodeSummary,
                       "pmukit encode --cpu haswell L2_RQSTS.MISS:u cpu/event=0x24,umask=0x3f,cmask=2/\n"
                       "pmukit encode --cpu haswell --as perf hsw::L2_RQSTS:MISS:c=2:i:u\n"
                       "pmukit encode --format json - < specs.txt");
  cli::CommonFlags common;
  std::vector<std::string> words;
  options.option("spec", "SPEC", words, "Events in any dialect; - reads one a line from standard input");
  std::optional<std::string> as;
  options.option("--as", "DIALECT", as, "Respell for perf, libpfm, pmcstat, ocount or operf");
  common.add_platform(options);
  common.add_dialect(options);
  common.add_format(options);
  if (!PMUKIT_TRY(options.parse(arguments))) return 0;
  const Dialect dialect = PMUKIT_TRY(common.dialect());
  const Dialect target = PMUKIT_TRY(parse_dialect(as.value_or("perf")));
  if (target == Dialect::automatic)
    return fail(ErrorKind::usage, "--as needs one dialect", "use perf, libpfm, pmcstat, ocount or operf");
  const cli::Format style = PMUKIT_TRY(common.format());
  const Platform platform = PMUKIT_TRY(common.platform());

  EncodedRows rows(style);
  Events events;
  std::uint32_t groups = 0;
  int status = 0;
  for (const std::string& spec : PMUKIT_TRY(gather_specs(words, dialect))) {
    events.clear();
    const Result<std::string> encoded = [&]() -> Result<std::string> {
      PMUKIT_TRY(encode_into(events, platform, spec, dialect));
      PMUKIT_TRY(check_bits_are_known(events));
      return as ? respell(platform, events, target) : std::string();
    }();
    if (!encoded) {
      if (encoded.error().kind == ErrorKind::bad_input && !platform.model())
        return fail(platform.model().error());
      rows.add_failure(spec, encoded.error());
      status = cli::kExitFindings;
      continue;
    }
    if (as && style == cli::Format::table) {
      PMUKIT_TRY(cli::print(utf8::printable(*encoded) + '\n'));
      continue;
    }
    for (Event& event : events) {
      if (event.group) event.group = groups;
      rows.add(platform, spec, event, *encoded);
    }
    if (events.front().group) ++groups;
  }
  PMUKIT_TRY(rows.flush());
  return status;
}

}  // namespace

extern const cli::Command encode_command{"encode", kEncodeSummary, run_encode};

}  // namespace pmukit::commands
