#include "tools/browse/decode.hpp"

#include <unistd.h>

#include "base/format.hpp"
#include "base/text.hpp"
#include "cli/shared/command.hpp"
#include "cli/shared/json.hpp"
#include "tools/browse/diagram.hpp"

namespace pmukit::commands {
namespace {

constexpr std::string_view kDecodeSummary = "Find the names and fields of a raw code";

std::string no_name_text(const browse::Decoded& decoded) {
  if (!decoded.parts.empty())
    return format("No name has this unit mask; it joins {}", join(decoded.parts, " + "));
  if (!decoded.family.empty())
    return format("The code is that of {}, which has no such unit mask", decoded.family);
  return format("No event of {} has this code", decoded.event.pmu->family);
}

std::string decoded_text(const browse::Decoded& decoded) {
  const cli::Palette palette(STDOUT_FILENO);
  std::string text;
  for (const browse::DecodedName& name : decoded.names) {
    std::string spec;
    cli::append_printable(spec, name.spec);
    text += palette(cli::Palette::bold, spec) + '\n';
    cli::append_wrapped(text, name.description, 4, cli::terminal_width(STDOUT_FILENO).value_or(100));
  }
  if (decoded.names.empty()) cli::append_wrapped(text, no_name_text(decoded), 0, 100);
  cli::append_printable(text += '\n', spell_bits(decoded.event));
  for (const std::string& line : browse::bit_diagram(*decoded.event.pmu, decoded.event.config))
    cli::append_printable(text += "\n  ", line);
  return text + '\n';
}

void add_decoded(cli::RowWriter& rows, std::string_view code, const browse::Decoded& decoded) {
  const Event& event = decoded.event;
  auto fields = cli::NestedBuilder::object();
  for (const FieldValue& field : browse::set_fields(*event.pmu, event.config))
    fields.add(field.name, hex(field.value));
  const auto add = [&](cli::Cell name, std::string_view terms, std::string_view spec,
                       std::string_view description) {
    rows.add({code, name, event.pmu->family, terms, spec, cli::Code{event.config[0]},
              cli::Code{event.config[1]}, fields.cell(), description});
  };
  for (const browse::DecodedName& name : decoded.names)
    add(name.name, name.terms, name.spec, name.description);
  if (decoded.names.empty()) add(nullptr, "", spell_bits(event), no_name_text(decoded));
}

Result<int> run_decode(cli::Arguments arguments) {
  cli::Options options("decode", kDecodeSummary,
                       "pmukit decode --cpu haswell 0x2803f24\n"
                       "pmukit decode --cpu broadwellx --pmu uncore_imc 0x304\n"
                       "pmukit decode --cpu skylake cpu/event=0xd1,umask=0x20/");
  cli::CommonFlags common;
  std::vector<std::string> codes;
  std::string pmu;
  std::string config1;
  options.option("code", "CODE", codes, "Hexadecimal codes, or specs");
  options.option("--pmu", "NAME", pmu, "Whose code it is; by default the core's");
  options.option("--config1", "CODE", config1, "The second word, such as an offcore response");
  common.add_platform(options);
  common.add_format(options);
  if (!PMUKIT_TRY(options.parse(arguments))) return 0;
  if (codes.empty()) return fail(ErrorKind::usage, "no code is given", "write `pmukit decode 0xCODE`");
  const cli::Format style = PMUKIT_TRY(common.format());
  const Platform platform = PMUKIT_TRY(common.platform());

  cli::RowWriter rows(STDOUT_FILENO, style,
                      {{"code"},
                       {"name"},
                       {"pmu"},
                       {"modifiers"},
                       {"spec"},
                       {"config"},
                       {"config1"},
                       {"fields"},
                       {"description"}});
  std::vector<std::string> pages;
  int status = 0;
  for (const std::string& code : codes) {
    const auto found = browse::decode(platform, code, pmu, config1);
    bool named = false;
    if (!found) cli::say(found.error().message());
    for (const browse::Decoded& decoded : found.value_or(std::vector<browse::Decoded>())) {
      style == cli::Format::table ? pages.push_back(decoded_text(decoded)) : add_decoded(rows, code, decoded);
      named = named || !decoded.names.empty() || !decoded.parts.empty();
    }
    if (!named) status = cli::kExitFindings;
  }
  PMUKIT_TRY(cli::print(join(pages, "\n")));
  PMUKIT_TRY(rows.flush());
  return status;
}

}  // namespace

extern const cli::Command decode_command{"decode", kDecodeSummary, run_decode};

}  // namespace pmukit::commands
