/* pmukit for C, and for any language that calls C. See docs/library.md.
 *
 * Every object is an opaque handle, freed by its own function, which accepts NULL. A function that returns a
 * handle gives NULL on failure, and then sets *error unless `error` is NULL. Strings that it returns live as
 * long as their handle. A NULL handle or an index out of range gives NULL, 0 or no value.
 * The rules for threads and fork are those of the C++ classes. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "pmukit/export.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct pmukit_error pmukit_error;
typedef struct pmukit_options pmukit_options;
typedef struct pmukit_counters pmukit_counters;
typedef struct pmukit_snapshot pmukit_snapshot;
typedef struct pmukit_regions pmukit_regions;
typedef struct pmukit_report pmukit_report;
typedef struct pmukit_cpu pmukit_cpu;
typedef struct pmukit_list pmukit_list;
typedef struct pmukit_events pmukit_events;

typedef enum pmukit_status {
  PMUKIT_EXACT,       /* Counted for the whole time. */
  PMUKIT_ESTIMATED,   /* Counted for part of the time, and scaled. */
  PMUKIT_NOT_COUNTED, /* There is no value. */
  PMUKIT_UNSUPPORTED, /* It could not be opened. There is no value. */
  PMUKIT_SIMULATED    /* From a model of a CPU, and not from a counter. */
} pmukit_status;

/* Errors */

/* The place, the cause and the remedy, on one line. */
PMUKIT_EXPORT const char* pmukit_error_message(const pmukit_error* error);
/* "usage", "bad_input", "unknown_event", "other_cpu", "ambiguous", "no_pmu", "permission", "unsupported",
 * "conflict", "limit" or "system". */
PMUKIT_EXPORT const char* pmukit_error_kind(const pmukit_error* error);
PMUKIT_EXPORT void pmukit_error_free(pmukit_error* error);

/* Options. NULL stands for the defaults. */

PMUKIT_EXPORT pmukit_options* pmukit_options_new(void);
/* The keys are "cpu", "sysroot", "dialect", "scope" ("thread", "process" or "system") and "user_reads" ("yes"
 * or "no"); and "catalog" and "metric", which add to a list. Returns 0, or -1 on failure. */
PMUKIT_EXPORT int pmukit_options_set(pmukit_options* options, const char* key, const char* value,
                                     pmukit_error** error);
PMUKIT_EXPORT void pmukit_options_free(pmukit_options* options);

/* Counters */

/* `names` is a list of events, {groups} and metrics, separated by commas. */
PMUKIT_EXPORT pmukit_counters* pmukit_counters_open(const char* names, const pmukit_options* options,
                                                    pmukit_error** error);
PMUKIT_EXPORT void pmukit_counters_start(pmukit_counters* counters);
PMUKIT_EXPORT void pmukit_counters_stop(pmukit_counters* counters);
PMUKIT_EXPORT void pmukit_counters_reset(pmukit_counters* counters);
PMUKIT_EXPORT pmukit_report* pmukit_counters_report(pmukit_counters* counters, pmukit_error** error);
PMUKIT_EXPORT void pmukit_counters_close(pmukit_counters* counters);

/* Takes a new snapshot. pmukit_counters_read takes it again, without allocating. */
PMUKIT_EXPORT pmukit_snapshot* pmukit_counters_snapshot(pmukit_counters* counters, pmukit_error** error);
PMUKIT_EXPORT void pmukit_counters_read(pmukit_counters* counters, pmukit_snapshot* snapshot);
/* One event between two snapshots. Sets *count only if the status is exact or estimated. */
PMUKIT_EXPORT pmukit_status pmukit_counters_difference(pmukit_counters* counters,
                                                       const pmukit_snapshot* earlier,
                                                       const pmukit_snapshot* later, size_t event,
                                                       uint64_t* count);
PMUKIT_EXPORT pmukit_report* pmukit_counters_report_between(pmukit_counters* counters,
                                                            const pmukit_snapshot* earlier,
                                                            const pmukit_snapshot* later,
                                                            pmukit_error** error);
PMUKIT_EXPORT void pmukit_snapshot_free(pmukit_snapshot* snapshot);

/* Regions. Entering and leaving return 0, or -1 on failure. */

PMUKIT_EXPORT pmukit_regions* pmukit_regions_open(const char* names, const pmukit_options* options,
                                                  pmukit_error** error);
PMUKIT_EXPORT int pmukit_regions_enter(pmukit_regions* regions, const char* name);
PMUKIT_EXPORT int pmukit_regions_leave(pmukit_regions* regions);
/* One row for each measurement of each region. */
PMUKIT_EXPORT pmukit_report* pmukit_regions_report(const pmukit_regions* regions, pmukit_error** error);
/* One row for each measurement of each region on each thread. */
PMUKIT_EXPORT pmukit_report* pmukit_regions_report_per_thread(const pmukit_regions* regions,
                                                              pmukit_error** error);
PMUKIT_EXPORT void pmukit_regions_close(pmukit_regions* regions);

/* Marks a region for `pmukit stat`, which chooses the events and shows the counts. Without it, these do
 * nothing. A NULL name ends the calling thread's innermost region. */
PMUKIT_EXPORT void pmukit_region_begin(const char* name);
PMUKIT_EXPORT void pmukit_region_end(const char* name);

/* Marks the phase that `pmukit stat -D -1` and `pmukit record -D -1` measure. Without them, these do nothing.
 */
PMUKIT_EXPORT void pmukit_phase_begin(void);
PMUKIT_EXPORT void pmukit_phase_end(void);

/* Reports: a row for each event, and then for each metric. */

PMUKIT_EXPORT const char* pmukit_report_text(const pmukit_report* report);
/* What else a reader must know, one note a line. */
PMUKIT_EXPORT const char* pmukit_report_notes(const pmukit_report* report);
PMUKIT_EXPORT size_t pmukit_report_size(const pmukit_report* report);
PMUKIT_EXPORT const char* pmukit_report_name(const pmukit_report* report, size_t row);
/* In the row's unit; NaN if there is no value. */
PMUKIT_EXPORT double pmukit_report_value(const pmukit_report* report, size_t row);
/* An event's count in full. Returns 0, or -1 if there is none. */
PMUKIT_EXPORT int pmukit_report_count(const pmukit_report* report, size_t row, uint64_t* count);
PMUKIT_EXPORT const char* pmukit_report_unit(const pmukit_report* report, size_t row);
PMUKIT_EXPORT pmukit_status pmukit_report_status(const pmukit_report* report, size_t row);
PMUKIT_EXPORT double pmukit_report_coverage(const pmukit_report* report, size_t row);
PMUKIT_EXPORT const char* pmukit_report_reason(const pmukit_report* report, size_t row);
/* In a report of regions: the row's region, such as "parse/tokens", and its calls, threads and time. */
PMUKIT_EXPORT const char* pmukit_report_region(const pmukit_report* report, size_t row);
PMUKIT_EXPORT uint64_t pmukit_report_calls(const pmukit_report* report, size_t row);
PMUKIT_EXPORT size_t pmukit_report_threads(const pmukit_report* report, size_t row);
PMUKIT_EXPORT double pmukit_report_seconds(const pmukit_report* report, size_t row);
/* In a report for each thread: the kernel's id of the row's thread. */
PMUKIT_EXPORT int pmukit_report_thread(const pmukit_report* report, size_t row);
/* Of the row's value over its region's threads; NaN unless there are several. The imbalance is max / mean
 * - 1. */
PMUKIT_EXPORT double pmukit_report_min(const pmukit_report* report, size_t row);
PMUKIT_EXPORT double pmukit_report_mean(const pmukit_report* report, size_t row);
PMUKIT_EXPORT double pmukit_report_max(const pmukit_report* report, size_t row);
PMUKIT_EXPORT double pmukit_report_imbalance(const pmukit_report* report, size_t row);
PMUKIT_EXPORT void pmukit_report_free(pmukit_report* report);

/* The catalog, the encoder and the planner, for any CPU */

PMUKIT_EXPORT pmukit_cpu* pmukit_cpu_open(const pmukit_options* options, pmukit_error** error);
PMUKIT_EXPORT void pmukit_cpu_close(pmukit_cpu* cpu);

/* `pattern` is as for `pmukit list`, or NULL for all. */
PMUKIT_EXPORT pmukit_list* pmukit_cpu_events(const pmukit_cpu* cpu, const char* pattern,
                                             pmukit_error** error);
PMUKIT_EXPORT pmukit_list* pmukit_cpu_metrics(const pmukit_cpu* cpu, const char* pattern,
                                              pmukit_error** error);
PMUKIT_EXPORT size_t pmukit_list_size(const pmukit_list* list);
PMUKIT_EXPORT const char* pmukit_list_name(const pmukit_list* list, size_t row);
PMUKIT_EXPORT const char* pmukit_list_pmu(const pmukit_list* list, size_t row);
PMUKIT_EXPORT const char* pmukit_list_description(const pmukit_list* list, size_t row);
PMUKIT_EXPORT void pmukit_list_free(pmukit_list* list);

PMUKIT_EXPORT pmukit_events* pmukit_cpu_encode(const pmukit_cpu* cpu, const char* specs,
                                               pmukit_error** error);
/* The events in the order to open them, group by group. */
PMUKIT_EXPORT pmukit_events* pmukit_cpu_plan(const pmukit_cpu* cpu, const char* names, pmukit_error** error);
PMUKIT_EXPORT size_t pmukit_events_size(const pmukit_events* events);
PMUKIT_EXPORT const char* pmukit_events_name(const pmukit_events* events, size_t row);
PMUKIT_EXPORT const char* pmukit_events_pmu(const pmukit_events* events, size_t row);
/* Word 0 is config, 1 is config1, and so on to 3. */
PMUKIT_EXPORT uint64_t pmukit_events_config(const pmukit_events* events, size_t row, size_t word);
/* Clears a struct perf_event_attr of `size` bytes, and sets its size, type, configs and modifiers.
 * Returns 0, or -1 if the PMU isn't present or the event needs a larger struct. */
PMUKIT_EXPORT int pmukit_events_attr(const pmukit_events* events, size_t row, void* attr, size_t size);
/* In a plan: the row's group, from 0; its counter; and why the group was split from earlier ones. */
PMUKIT_EXPORT size_t pmukit_events_group(const pmukit_events* events, size_t row);
PMUKIT_EXPORT const char* pmukit_events_counter(const pmukit_events* events, size_t row);
PMUKIT_EXPORT const char* pmukit_events_reason(const pmukit_events* events, size_t row);
PMUKIT_EXPORT void pmukit_events_free(pmukit_events* events);

#ifdef __cplusplus
}
#endif
