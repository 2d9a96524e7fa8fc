// The C API's counters, regions and reports.
#include <cmath>
#include <functional>

#include "api/c_support.hpp"
#include "base/text.hpp"
#include "pmukit/counters.hpp"
#include "pmukit/regions.hpp"

struct pmukit_counters {
  pmukit::Counters value;
};
struct pmukit_snapshot {
  pmukit::Snapshot value;
};
struct pmukit_regions {
  pmukit::Regions value;
};
struct pmukit_report {
  struct Row : pmukit::Measurement {
    std::string region;
    std::uint64_t calls = 0;
    std::size_t threads = 0;
    double seconds = 0;
    std::optional<pmukit::Spread> spread;
    int thread = 0;
  };
  std::vector<Row> rows;
  std::string text;
  std::string notes;
};

namespace pmukit::api {
namespace {

static_assert(PMUKIT_EXACT == static_cast<int>(Status::exact) &&
              PMUKIT_ESTIMATED == static_cast<int>(Status::estimated) &&
              PMUKIT_NOT_COUNTED == static_cast<int>(Status::not_counted) &&
              PMUKIT_UNSUPPORTED == static_cast<int>(Status::unsupported) &&
              PMUKIT_SIMULATED == static_cast<int>(Status::simulated));

pmukit_report flattened(const Report& report) {
  pmukit_report flat{.text = report.text(), .notes = join(report.notes, "\n")};
  for (const Measurement& each : report.measurements) flat.rows.push_back({each});
  return flat;
}

pmukit_report flattened(const RegionsReport& report) {
  pmukit_report flat{.text = report.text(), .notes = join(report.notes, "\n")};
  for (const RegionReport& region : report.regions) {
    for (std::size_t i = 0; i < region.spreads.size(); ++i) {
      flat.rows.push_back({region.report.measurements[i], region.path, region.calls, region.threads,
                           region.seconds, region.spreads[i]});
    }
  }
  return flat;
}

pmukit_report flattened_per_thread(const RegionsReport& report) {
  pmukit_report flat{.text = report.text(), .notes = join(report.notes, "\n")};
  for (const RegionReport& region : report.regions) {
    for (const ThreadReport& own : region.per_thread) {
      for (const Measurement& each : own.report.measurements)
        flat.rows.push_back({each, region.path, own.calls, 1, own.seconds, std::nullopt, own.thread});
    }
  }
  return flat;
}

template <class Figure>
double figure_of_spread(const pmukit_report* report, std::size_t row, Figure figure) {
  const pmukit_report::Row* found = row_of(report, row);
  return found != nullptr && found->spread ? std::invoke(figure, *found->spread) : std::nan("");
}

const Measurement* measurement_of(const pmukit_report* report, std::size_t row) {
  return row_of(report, row);
}

template <class Handle>
Handle* open_by_name(const char* names, const pmukit_options* options, pmukit_error** error) {
  using Opened = decltype(Handle::value);
  return new_handle<Handle>(error, [&]() -> Result<Opened> {
    PMUKIT_TRY(given(names));
    return Opened::open(names, options_or_default(options));
  });
}

template <class Handle, class... Snapshots>
pmukit_report* new_report(pmukit_error** error, Handle* source, const Snapshots*... snapshots) {
  return new_handle<pmukit_report>(error, [&]() -> Result<pmukit_report> {
    PMUKIT_TRY(given(source, snapshots...));
    return flattened(source->value.report(snapshots->value...));
  });
}

}  // namespace
}  // namespace pmukit::api

using namespace pmukit;
using namespace pmukit::api;

pmukit_counters* pmukit_counters_open(const char* names, const pmukit_options* options,
                                      pmukit_error** error) {
  return open_by_name<pmukit_counters>(names, options, error);
}

void pmukit_counters_start(pmukit_counters* counters) {
  if (counters != nullptr) counters->value.start();
}

void pmukit_counters_stop(pmukit_counters* counters) {
  if (counters != nullptr) counters->value.stop();
}

void pmukit_counters_reset(pmukit_counters* counters) {
  if (counters != nullptr) counters->value.reset();
}

pmukit_report* pmukit_counters_report(pmukit_counters* counters, pmukit_error** error) {
  return new_report(error, counters);
}

void pmukit_counters_close(pmukit_counters* counters) { delete counters; }

pmukit_snapshot* pmukit_counters_snapshot(pmukit_counters* counters, pmukit_error** error) {
  return new_handle<pmukit_snapshot>(error, [&]() -> Result<Snapshot> {
    PMUKIT_TRY(given(counters));
    return counters->value.read();
  });
}

void pmukit_counters_read(pmukit_counters* counters, pmukit_snapshot* snapshot) {
  if (counters == nullptr || snapshot == nullptr) return;
  try {
    counters->value.read(snapshot->value);
  } catch (const std::bad_alloc&) {
    snapshot->value = {};  // Differences from it then have no value.
  }
}

pmukit_status pmukit_counters_difference(pmukit_counters* counters, const pmukit_snapshot* earlier,
                                         const pmukit_snapshot* later, size_t event, uint64_t* count) {
  if (counters == nullptr || earlier == nullptr || later == nullptr) return PMUKIT_NOT_COUNTED;
  const EventCount result = counters->value.difference(earlier->value, later->value, event);
  if (result.count && count != nullptr) *count = *result.count;
  return static_cast<pmukit_status>(result.status);
}

pmukit_report* pmukit_counters_report_between(pmukit_counters* counters, const pmukit_snapshot* earlier,
                                              const pmukit_snapshot* later, pmukit_error** error) {
  return new_report(error, counters, earlier, later);
}

void pmukit_snapshot_free(pmukit_snapshot* snapshot) { delete snapshot; }

pmukit_regions* pmukit_regions_open(const char* names, const pmukit_options* options, pmukit_error** error) {
  return open_by_name<pmukit_regions>(names, options, error);
}

int pmukit_regions_enter(pmukit_regions* regions, const char* name) {
  const auto enter = [&]() -> Result<void> {
    PMUKIT_TRY(given(regions, name));
    regions->value.enter(name);
    return {};
  };
  return guarded(nullptr, enter) ? 0 : -1;
}

int pmukit_regions_leave(pmukit_regions* regions) {
  return regions != nullptr && regions->value.leave() ? 0 : -1;
}

pmukit_report* pmukit_regions_report(const pmukit_regions* regions, pmukit_error** error) {
  return new_report(error, regions);
}

pmukit_report* pmukit_regions_report_per_thread(const pmukit_regions* regions, pmukit_error** error) {
  return new_handle<pmukit_report>(error, [&]() -> Result<pmukit_report> {
    PMUKIT_TRY(given(regions));
    return flattened_per_thread(regions->value.report());
  });
}

void pmukit_regions_close(pmukit_regions* regions) { delete regions; }

void pmukit_region_begin(const char* name) {
  if (name != nullptr) region_begin(name);
}

void pmukit_region_end(const char* name) { name != nullptr ? region_end(name) : region_end(); }

const char* pmukit_report_text(const pmukit_report* report) { return text_of(report, &pmukit_report::text); }

const char* pmukit_report_notes(const pmukit_report* report) {
  return text_of(report, &pmukit_report::notes);
}

size_t pmukit_report_size(const pmukit_report* report) { return rows_in(report); }

const char* pmukit_report_name(const pmukit_report* report, size_t row) {
  return text_of(measurement_of(report, row), &Measurement::name);
}

double pmukit_report_value(const pmukit_report* report, size_t row) {
  const Measurement* found = measurement_of(report, row);
  return found != nullptr ? found->value.value_or(std::nan("")) : std::nan("");
}

int pmukit_report_count(const pmukit_report* report, size_t row, uint64_t* count) {
  const Measurement* found = measurement_of(report, row);
  if (found == nullptr || !found->count || count == nullptr) return -1;
  *count = *found->count;
  return 0;
}

const char* pmukit_report_unit(const pmukit_report* report, size_t row) {
  return text_of(measurement_of(report, row), &Measurement::unit);
}

pmukit_status pmukit_report_status(const pmukit_report* report, size_t row) {
  const Measurement* found = measurement_of(report, row);
  return found != nullptr ? static_cast<pmukit_status>(found->status) : PMUKIT_NOT_COUNTED;
}

double pmukit_report_coverage(const pmukit_report* report, size_t row) {
  return number_of(measurement_of(report, row), &Measurement::coverage);
}

const char* pmukit_report_reason(const pmukit_report* report, size_t row) {
  return text_of(measurement_of(report, row), &Measurement::reason);
}

const char* pmukit_report_region(const pmukit_report* report, size_t row) {
  return text_of(row_of(report, row), &pmukit_report::Row::region);
}

uint64_t pmukit_report_calls(const pmukit_report* report, size_t row) {
  return number_of(row_of(report, row), &pmukit_report::Row::calls);
}

size_t pmukit_report_threads(const pmukit_report* report, size_t row) {
  return number_of(row_of(report, row), &pmukit_report::Row::threads);
}

double pmukit_report_seconds(const pmukit_report* report, size_t row) {
  return number_of(row_of(report, row), &pmukit_report::Row::seconds);
}

int pmukit_report_thread(const pmukit_report* report, size_t row) {
  return number_of(row_of(report, row), &pmukit_report::Row::thread);
}

double pmukit_report_min(const pmukit_report* report, size_t row) {
  return figure_of_spread(report, row, &Spread::min);
}

double pmukit_report_mean(const pmukit_report* report, size_t row) {
  return figure_of_spread(report, row, &Spread::mean);
}

double pmukit_report_max(const pmukit_report* report, size_t row) {
  return figure_of_spread(report, row, &Spread::max);
}

double pmukit_report_imbalance(const pmukit_report* report, size_t row) {
  return figure_of_spread(report, row, &Spread::imbalance);
}

void pmukit_report_free(pmukit_report* report) { delete report; }
