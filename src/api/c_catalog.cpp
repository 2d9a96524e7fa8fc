// The C API's catalog, encoder and planner.
#include <algorithm>
#include <cstring>

#include "api/c_support.hpp"
#include "os/kernel/kernel.hpp"
#include "pmukit/cpu.hpp"

struct pmukit_cpu {
  pmukit::Cpu value;
};
struct pmukit_list {
  std::vector<pmukit::CatalogEntry> rows;
};
struct pmukit_events {
  struct Row : pmukit::EncodedEvent {
    std::size_t group = 0;
    std::string counter;
    std::string reason;
  };
  std::vector<Row> rows;
};

namespace pmukit::api {
namespace {

using Entries = Result<std::vector<CatalogEntry>>;

pmukit_list* new_list(const pmukit_cpu* cpu, Entries (Cpu::*query)(std::string_view) const,
                      const char* pattern, pmukit_error** error) {
  return new_handle<pmukit_list>(error, [&]() -> Entries {
    PMUKIT_TRY(given(cpu));
    return (cpu->value.*query)(pattern != nullptr ? pattern : "");
  });
}

const EncodedEvent* encoded_of(const pmukit_events* events, std::size_t row) { return row_of(events, row); }

kernel::Attr attr_from(const EncodedEvent& event, std::uint32_t type) {
  kernel::Attr attr;
  attr.type = type;
  attr.config = event.config[0];
  attr.config1 = event.config[1];
  attr.config2 = event.config[2];
  if (event.config[3] != 0) attr.set_third_config(event.config[3]);
  attr.bp_type = event.bp_type;
  attr.precise_ip = event.precise_ip & 3U;
  attr.exclude_user = event.exclude_user;
  attr.exclude_kernel = event.exclude_kernel;
  attr.exclude_hv = event.exclude_hv;
  attr.exclude_idle = event.exclude_idle;
  attr.exclude_host = event.exclude_host;
  attr.exclude_guest = event.exclude_guest;
  attr.pinned = event.pinned;
  attr.exclusive = event.exclusive;
  return attr;
}

}  // namespace
}  // namespace pmukit::api

using namespace pmukit;
using namespace pmukit::api;

pmukit_cpu* pmukit_cpu_open(const pmukit_options* options, pmukit_error** error) {
  return new_handle<pmukit_cpu>(error, [&] { return Cpu::open(options_or_default(options)); });
}

void pmukit_cpu_close(pmukit_cpu* cpu) { delete cpu; }

pmukit_list* pmukit_cpu_events(const pmukit_cpu* cpu, const char* pattern, pmukit_error** error) {
  return new_list(cpu, &Cpu::events, pattern, error);
}

pmukit_list* pmukit_cpu_metrics(const pmukit_cpu* cpu, const char* pattern, pmukit_error** error) {
  return new_list(cpu, &Cpu::metrics, pattern, error);
}

size_t pmukit_list_size(const pmukit_list* list) { return rows_in(list); }

const char* pmukit_list_name(const pmukit_list* list, size_t row) {
  return text_of(row_of(list, row), &CatalogEntry::name);
}

const char* pmukit_list_pmu(const pmukit_list* list, size_t row) {
  return text_of(row_of(list, row), &CatalogEntry::pmu);
}

const char* pmukit_list_description(const pmukit_list* list, size_t row) {
  return text_of(row_of(list, row), &CatalogEntry::description);
}

void pmukit_list_free(pmukit_list* list) { delete list; }

pmukit_events* pmukit_cpu_encode(const pmukit_cpu* cpu, const char* specs, pmukit_error** error) {
  return new_handle<pmukit_events>(error, [&]() -> Result<pmukit_events> {
    PMUKIT_TRY(given(cpu, specs));
    pmukit_events events;
    for (EncodedEvent& event : PMUKIT_TRY(cpu->value.encode(specs)))
      events.rows.push_back({std::move(event)});
    return events;
  });
}

pmukit_events* pmukit_cpu_plan(const pmukit_cpu* cpu, const char* names, pmukit_error** error) {
  return new_handle<pmukit_events>(error, [&]() -> Result<pmukit_events> {
    PMUKIT_TRY(given(cpu, names));
    const std::vector<PlannedGroup> groups = PMUKIT_TRY(cpu->value.plan(names));
    pmukit_events events;
    for (std::size_t group = 0; group < groups.size(); ++group) {
      for (const PlannedEvent& event : groups[group].events)
        events.rows.push_back({event.encoded, group, event.counter, groups[group].reason});
    }
    return events;
  });
}

size_t pmukit_events_size(const pmukit_events* events) { return rows_in(events); }

const char* pmukit_events_name(const pmukit_events* events, size_t row) {
  return text_of(encoded_of(events, row), &EncodedEvent::name);
}

const char* pmukit_events_pmu(const pmukit_events* events, size_t row) {
  return text_of(encoded_of(events, row), &EncodedEvent::pmu);
}

uint64_t pmukit_events_config(const pmukit_events* events, size_t row, size_t word) {
  const EncodedEvent* event = encoded_of(events, row);
  return event != nullptr && word < event->config.size() ? event->config[word] : 0;
}

int pmukit_events_attr(const pmukit_events* events, size_t row, void* attr, size_t size) {
  const EncodedEvent* event = encoded_of(events, row);
  if (event == nullptr || !event->type || attr == nullptr || size > UINT32_MAX) return -1;
  kernel::Attr made = attr_from(*event, *event->type);
  if (size < made.size) return -1;
  const std::size_t used = std::exchange(made.size, static_cast<std::uint32_t>(size));
  std::memset(attr, 0, size);
  std::memcpy(attr, &made, used);
  return 0;
}

size_t pmukit_events_group(const pmukit_events* events, size_t row) {
  return number_of(row_of(events, row), &pmukit_events::Row::group);
}

const char* pmukit_events_counter(const pmukit_events* events, size_t row) {
  return text_of(row_of(events, row), &pmukit_events::Row::counter);
}

const char* pmukit_events_reason(const pmukit_events* events, size_t row) {
  return text_of(row_of(events, row), &pmukit_events::Row::reason);
}

void pmukit_events_free(pmukit_events* events) { delete events; }
