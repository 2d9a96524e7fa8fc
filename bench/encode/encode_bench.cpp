// Encoding in process beside libpfm4, and `list` beside perf.
#include "events/encode/encode.hpp"

#include <perfmon/pfmlib_perf_event.h>

#include <cstdlib>

#include "base/format.hpp"
#include "base/text.hpp"
#include "harness/bench.hpp"

namespace pmukit::bench {
namespace {

int encode_with_libpfm(const std::string& spec) {
  perf_event_attr attr{.size = sizeof(perf_event_attr)};
  pfm_perf_encode_arg_t argument{.attr = &attr, .size = sizeof argument};
  return pfm_get_os_event_encoding(spec.c_str(), PFM_PLM0 | PFM_PLM3, PFM_OS_PERF_EVENT, &argument);
}

/// Every masked event of a model that both know, one after another, so that neither is timed on a lucky name.
void time_dialects(const std::string& model, const std::string& libpfm_pmu) {
  struct Spelling {
    const char* title;
    Dialect dialect;
    std::string (*spell)(std::string_view event, std::string_view mask);
  };
  const std::vector<Spelling> spellings = {
      {"perf's", Dialect::automatic, [](auto event, auto mask) { return format("{}.{}:u", event, mask); }},
      {"libpfm4's", Dialect::automatic, [](auto event, auto mask) { return format("{}:{}:u", event, mask); }},
      {"pmcstat's", Dialect::automatic,
       [](auto event, auto mask) { return format("{}.{},usr", event, mask); }},
      {"ocount's", Dialect::automatic,
       [](auto event, auto mask) { return format("{}:{}:0:1", event, mask); }},
      {"operf's", Dialect::automatic,
       [](auto event, auto mask) { return format("{}:100000:{}:0:1", event, mask); }},
  };
  const Platform platform = must(Platform::open({.cpu = model}));
  std::vector<std::string> theirs;
  std::vector<std::string_view> names;
  for (const catalog::EventRow row : platform.model()->events()) {
    const auto [event, mask] = cut(row.name(), '.');
    const std::string spec = format("{}::{}:{}:u", libpfm_pmu, event, mask);
    if (mask.empty() || mask.find('.') != mask.npos || encode_with_libpfm(spec) != PFM_SUCCESS) continue;
    theirs.push_back(spec);
    names.push_back(row.name());
  }
  const auto each_of = [](std::size_t count, auto once) {
    return loop([count, once, next = std::size_t{0}]() mutable {
      once(std::exchange(next, next + 1 == count ? 0 : next + 1));
    });
  };
  for (const Spelling& spelling : spellings) {
    std::vector<std::string> ours;
    ours.reserve(names.size());
    for (const std::string_view name : names)
      ours.push_back(spelling.spell(cut(name, '.').first, cut(name, '.').second));
    Events events;
    const auto seconds = time_loops(
        {each_of(names.size(),
                 [&](std::size_t i) {
                   events.clear(), must(encode_into(events, platform, ours[i], spelling.dialect));
                 }),
         each_of(names.size(), [&](std::size_t i) { keep(encode_with_libpfm(theirs[i])); }),
         each_of(names.size(), [&](std::size_t i) { keep(platform.model()->find_event(names[i])); })},
        0.15);
    report({format("encode, {}, {} spelling", model, spelling.title), Unit::seconds, seconds[0], "libpfm4",
            seconds[1], seconds[2], times_better(5)});
  }
}

}  // namespace

void run() {
  setenv("LIBPFM_ENCODE_INACTIVE", "1", 1);
  if (pfm_initialize() != PFM_SUCCESS) throw std::runtime_error("libpfm4 doesn't start");
  time_dialects("haswell", "hsw");
  time_dialects("icelakex", "icx");

  const std::string pmukit = build_path("bin/pmukit");
  const auto costs = time_commands({{pmukit, "list"}, {"perf", "list"}}, 30);
  report({"list", Unit::seconds, costs[0].wall, "perf", costs[1].wall, {}, times_better(5)});
}

}  // namespace pmukit::bench
