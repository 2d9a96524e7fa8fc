#include "compat/libpfm/import/probe.hpp"

#include "base/format.hpp"
#include "base/text.hpp"

namespace pmukit::import::pfm {

Probe::Probe(const Library& library, std::string_view pmu, const ListedEvent& event,
             std::uint64_t empty_filter)
    : library_(library),
      name_(format("{}::{}", pmu, event.item.name)),
      event_(event),
      empty_filter_(empty_filter) {}

std::string Probe::modifier(std::size_t index, std::uint64_t value) const {
  return format(":{}={}", event_.modifiers[index].name, value);
}

std::string Probe::spec(const Combination& combination) const {
  std::string text = name_;
  for (const std::size_t mask : combination.masks) {
    if (mask < no_mask()) (text += ':') += event_.masks[mask].name;
    if (mask == number_mask()) text += ":0x0";
  }
  if (combination.demanded) text += modifier(*combination.demanded, 1);
  return text;
}

Answer Probe::ask(const Combination& combination, std::string_view more, bool qualify) {
  Answer answer = library_.ask(spec(combination) += more, qualify);
  if (empty_filter_ != 0 && answer.codes[2] == empty_filter_) {
    has_filter_ = true;
    answer.codes[2] = 0;
    answer.count = answer.codes[1] != 0 ? 2 : 1;
  }
  return answer;
}

Answer Probe::ask_completed(Combination& combination, bool qualify) {
  Answer answer = ask(combination, {}, qualify);
  for (std::size_t i = event_.modifiers.size(); answer.status == Status::attribute && i-- > 0;) {
    if (!event_.modifiers[i].is_integer) continue;
    if (Answer completed = ask({combination.masks, i}, {}, qualify)) {
      combination.demanded = i;
      return completed;
    }
  }
  return answer;
}

MaskSet Probe::masks_in(const Answer& answer) const {
  MaskSet masks;
  for (std::string_view rest =
           cut(std::string_view(answer.qualified).substr(answer.qualified.find("::") + 2), ':').second;
       !rest.empty(); rest = cut(rest, ':').second) {
    const std::string_view name = cut(rest, ':').first;
    for (std::size_t i = 0; i < no_mask() && name.find('=') == std::string_view::npos; ++i) {
      if (event_.masks[i].name != name) continue;
      masks.add(i);
      break;
    }
  }
  return masks;
}

std::uint8_t padded_count(const Answer& answer) {
  return answer.count > 0 && answer.codes.at(answer.count - 1) == 0 ? answer.count : 1;
}

}  // namespace pmukit::import::pfm
