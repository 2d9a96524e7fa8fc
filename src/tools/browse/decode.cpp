#include "tools/browse/decode.hpp"

#include <algorithm>

#include "base/format.hpp"
#include "base/text.hpp"
#include "events/encode/dialects.hpp"
#include "events/encode/encode.hpp"
#include "events/encode/generic.hpp"
#include "events/encode/naming.hpp"

namespace pmukit::browse {
namespace {

/// The digits of a code, if `text` is one.
std::optional<std::string_view> code_digits(std::string_view text) {
  if (text.starts_with('r')) text.remove_prefix(1);
  if (same_name(text.substr(0, 2), "0x")) text.remove_prefix(2);
  if (text.empty() || !std::all_of(text.begin(), text.end(), is_hex_digit)) return std::nullopt;
  return text;
}

/// x86's event select register holds bits that perf events keeps for itself.
void take_control_bits(Event& event) {
  constexpr std::uint64_t kUser = 1 << 16, kKernel = 1 << 17, kInterrupt = 1 << 20, kEnable = 1 << 22;
  const Field* threshold = event.pmu->field("cmask");
  if (event.pmu->kind != PmuKind::core || threshold == nullptr || threshold->mask != 0xff000000) return;
  const bool user = (event.config[0] & kUser) != 0;
  const bool kernel = (event.config[0] & kKernel) != 0;
  if (user != kernel) choose_levels(event.modifiers, user, kernel);
  event.config[0] &= ~(kUser | kKernel | kInterrupt | kEnable);
}

Decoded decode_event(const Platform& platform, Event event) {
  const Pmu& pmu = *event.pmu;
  if (const auto native = native_config(platform, event)) {
    event.kind = EventKind::native;
    event.config = *native;
    take_control_bits(event);
  }
  Decoded decoded{.event = event};
  if (event.kind != EventKind::native) {
    decoded.names.push_back({.name = event.name, .spec = spell_bits(event)});
    return decoded;
  }
  const std::string letters = modifier_letters(event.modifiers);
  const std::vector<Naming> namings = names_of(platform, pmu, event.config);
  for (const Naming& naming : namings) {
    if (naming.overrides && !decoded.names.empty()) break;
    const std::string terms = spell_fields(pmu, naming.extra);
    if (naming.outvoted) {
      decoded.names.push_back(
          {std::string(naming.name), terms, spell_bits(event),
           format("{} calls it {}; another table has other bits for that name", naming.source, naming.name)});
      continue;
    }
    const bool bare =
        terms.empty() && naming.row && (pmu.kind != PmuKind::core || platform.core_pmus().size() == 1);
    decoded.names.push_back(
        {std::string(naming.name), terms,
         bare ? format("{}{}{}", naming.name, letters.empty() ? "" : ":", letters)
              : format("{}/{}{}{}/{}", pmu.family, naming.name, terms.empty() ? "" : ",", terms, letters),
         std::string(naming.row ? naming.row->description() : "")});
  }
  if (!namings.empty()) return decoded;
  decoded.parts = mask_parts(platform, pmu, event.config);
  decoded.family = code_name(platform, pmu, event.config);
  return decoded;
}

}  // namespace

Result<std::vector<Decoded>> decode(const Platform& platform, std::string_view code, std::string_view pmu,
                                    std::string_view config1) {
  const auto digits = code_digits(trim(code));
  const auto second = config1.empty() ? "0" : code_digits(config1);
  if (!second)
    return fail(ErrorKind::usage, format("'{}' is not a hexadecimal number", config1), "", "--config1");
  if (!digits && (!pmu.empty() || !config1.empty())) {
    return fail(ErrorKind::usage, "--pmu and --config1 go with a bare code", "write the code as 0x1a8",
                std::string(code));
  }
  if (!platform.model()) return fail(platform.model().error());
  const Events events = PMUKIT_TRY(encode(
      platform, digits ? format("{}/config=0x{},config1=0x{}/", pmu.empty() ? "cpu" : pmu, *digits, *second)
                       : std::string(code)));
  std::vector<Decoded> found;
  for (auto event = events.begin(); event != events.end(); ++event) {
    const bool another_box = event != events.begin() && event[-1].item == event->item &&
                             event[-1].pmu->family == event->pmu->family && event->pmu->kind != PmuKind::core;
    if (!another_box) found.push_back(decode_event(platform, *event));
  }
  return found;
}

}  // namespace pmukit::browse
