#include "count/places.hpp"

#include <unistd.h>

#include <algorithm>
#include <bit>

#include "base/format.hpp"
#include "base/text.hpp"
#include "events/encode/encode.hpp"
#include "os/probe/probe.hpp"

namespace pmukit::count {

Result<void> define_place(Event& event, const Platform& platform) {
  event.type = event.pmu->type;
  if (watches_symbol(event)) return {};
  if (!platform.machine().root()) {
    return fail(ErrorKind::unsupported, "a described CPU has no uprobes", "leave out --cpu");
  }
  const auto probe = std::make_shared<const probe::Uprobe>(PMUKIT_TRY(probe::Uprobe::define(*event.place)));
  event.name = probe->name();
  event.config[0] = probe->id();
  event.uprobe = probe;
  return {};
}

bool watches_symbol(const Event& event) { return event.place && event.kind == EventKind::breakpoint; }

bool watches_symbol(const Platform& platform, const Query& query) {
  const auto has_one = [&](const std::string& list) {
    return contains_name(list, "mem:") &&
           std::ranges::any_of(encode(platform, list).value_or(Events()),
                               [](const Event& event) { return watches_symbol(event); });
  };
  return std::ranges::any_of(query.events, has_one);
}

Result<void> aim_at_symbol(const Event& event, const Target& target, bool before_exec, kernel::Attr& attr) {
  if (before_exec || target.threads.size() + target.processes.size() != 1) {
    return fail(ErrorKind::unsupported, "a symbol has an address only in one process that has started",
                "give `stat` or `record` a command, or one id with -p or -t");
  }
  const int task = target.threads.empty() ? target.processes[0] : target.threads[0];
  const SymbolPlace& place = *event.place;
  const probe::LoadedSymbol symbol =
      PMUKIT_TRY(probe::find_loaded(task != 0 ? task : getpid(), place.symbol));
  attr.bp_addr = symbol.address + place.offset;
  if (attr.bp_len != 0) return {};
  if (place.offset != 0 || !std::has_single_bit(symbol.size) || symbol.size > sizeof(std::uint64_t)) {
    return fail(ErrorKind::usage,
                format("'{}' has {} bytes, and a breakpoint watches 1, 2, 4 or 8", place.symbol, symbol.size),
                "choose some with mem:SYMBOL+OFFSET/LENGTH, or add :x for a function's calls");
  }
  attr.bp_len = symbol.size;
  return {};
}

}  // namespace pmukit::count
