// OProfile's `ophelp`. The catalog's EVENT.MASK is OProfile's event with a named unit mask.
#include <algorithm>
#include <map>

#include "base/format.hpp"
#include "base/text.hpp"
#include "base/utf8.hpp"
#include "cli/compat/counting/tools.hpp"
#include "events/encode/encode.hpp"
#include "events/encode/generic.hpp"
#include "events/plan/plan.hpp"
#include "tools/browse/entry_events.hpp"

namespace pmukit::commands {
namespace {

constexpr std::uint64_t kOprofileDefaultCount = 100000;

/// 0 for a field that the PMU lacks.
std::uint64_t field_of(const Platform& platform, const Event& event, std::string_view name) {
  const Field* field = event.pmu->field(name);
  return field == nullptr ? 0 : field->get(native_config(platform, event).value_or(Config{}));
}

std::string cpu_title(const Platform& platform) {
  const Model& model = *platform.model();
  const std::string_view title = model.descriptor()["title"].text();
  return utf8::printable(!title.empty()          ? title
                         : !model.name().empty() ? model.name()
                                                 : platform.machine().cpu().id);
}

void add_event_help(std::string& text, const Platform& platform, std::string_view name,
                    std::span<const browse::Entry* const> entries) {
  const browse::Entry& first = *entries[0];
  const bool has_masks = first.name.size() != name.size() || entries.size() > 1;
  const bool is_described = first.name.size() == name.size() || entries.size() == 1;
  const std::vector<std::string_view> counters = split(first.row->attribute("Counter"), ',');
  const bool is_limited = !counters.empty() && counters.size() < 4 && entries.size() == 1;
  append(text, "{}: (counter: {})\n\t{} (min count: {})\n", utf8::printable(name),
         is_limited ? utf8::printable(join(counters, ", ")) : "all",
         utf8::printable(is_described ? first.description : name),
         first.row->period() != 0 ? first.row->period() : kOprofileDefaultCount);
  if (!has_masks) return;
  const Result<Events> usual = encode(platform, name, Dialect::ocount);
  append(text, "\tUnit masks ({})\n\t----------\n",
         usual ? format("default {:#x}", field_of(platform, usual->front(), "umask")) : "no default");
  for (const browse::Entry* entry : entries) {
    const Result<Events> events = browse::events_of(platform, *entry);
    if (!events || events->empty() || entry->name.size() == name.size()) continue;
    append(text, "\t{:#04x}: (name={}) {}\n", field_of(platform, events->front(), "umask"),
           utf8::printable(to_lower(cut(entry->name, '.').second)), utf8::printable(entry->description));
  }
}

Result<std::string> list_as_ophelp(const Platform& platform) {
  const browse::Listing listing = PMUKIT_TRY(browse::list_events(platform, browse::Search({})));
  std::map<std::string_view, std::vector<const browse::Entry*>> events;
  for (const browse::Entry& entry : listing.entries) {
    const bool of_core = std::ranges::count(platform.core_pmus(), entry.pmu, &Pmu::family) != 0;
    if (entry.row && of_core && !entry.refused) events[cut(entry.name, '.').first].push_back(&entry);
  }
  if (events.empty())
    return fail(ErrorKind::no_pmu, "the catalog has no events for this CPU", "name another with --cpu-type");
  std::string text = format(
      "oprofile: available events for CPU type \"{}\"\n\n"
      "A unit mask may be given by its name, in any letter case.\n\n",
      cpu_title(platform));
  for (const auto& [name, entries] : events) add_event_help(text, platform, name, entries);
  return text;
}

/// The number of the counter that each event gets, when all are counted at once.
Result<std::string> assign_counters(const Platform& platform, const Events& events) {
  const plan::Plan plan = PMUKIT_TRY(plan::make_plan(platform, events));
  std::vector<std::string> counters(events.back().item + 1, "N/A");
  for (const plan::Group& group : plan.groups) {
    if (group.impossible || plan.turns > 1)
      return fail(ErrorKind::conflict, "the events don't fit on the counters together",
                  "`pmukit plan` says why");
    for (const plan::Member& member : group.members) {
      const std::uint32_t item = plan.events[member.event].item;
      const std::string& counter = member.counter;
      if (item >= counters.size() || counter.empty()) continue;
      const auto from_one = counter.starts_with("PMC") ? parse_unsigned(counter.substr(3), 10) : std::nullopt;
      counters[item] = from_one                    ? std::to_string(*from_one - 1)
                       : counter.starts_with("gp") ? counter.substr(2)
                                                   : counter;
    }
  }
  return join(counters, " ") + " \n";
}

Result<std::string> answer_as_ophelp(const CommandLine& line, const Platform& platform) {
  if (line.has("--get-cpu-type")) return cpu_title(platform) + '\n';
  if (line.has("--get-default-event"))
    return format("{}:{}:0:1:1\n", oprofile_default_event(platform), kOprofileDefaultCount);
  const bool checks = line.has("--check-events");
  const bool wants_mask = line.has("--unit-mask");
  if (line.operands.empty() && !checks && !wants_mask) return list_as_ophelp(platform);
  if (line.operands.empty()) return fail(ErrorKind::usage, "no events are given", "name one, as NAME:COUNT");
  if (!checks) PMUKIT_TRY(limit_operands(line, 1));

  const std::string list = join(line.operands, ",");
  const bool has_counts =
      (checks || wants_mask) && !line.has("--ignore-count") && list.find(':') != std::string::npos;
  const Events events = PMUKIT_TRY(encode(platform, list, has_counts ? Dialect::operf : Dialect::ocount));
  if (checks) return assign_counters(platform, events);
  if (!native_config(platform, events[0]) || events[0].pmu->field("event") == nullptr)
    return fail(ErrorKind::usage, "it has no code of this CPU's", "`pmukit explain` shows what it is", list);
  return format("{}\n", field_of(platform, events[0], wants_mask ? "umask" : "event"));
}

}  // namespace

Result<int> run_ophelp(CommandLine& line) {
  // OProfile's types are such as "i386/haswell".
  const std::string type = line.value("--cpu-type").value_or("");
  const Platform platform = PMUKIT_TRY(Platform::open({.cpu = type.substr(type.rfind('/') + 1)}));
  if (!platform.model()) return fail(platform.model().error());
  PMUKIT_TRY(cli::print(PMUKIT_TRY(answer_as_ophelp(line, platform))));
  return 0;
}

}  // namespace pmukit::commands
