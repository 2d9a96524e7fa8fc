// A performance monitoring unit, as sysfs or one of our descriptors presents it.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/cpu_list.hpp"
#include "base/error.hpp"

namespace pmukit {

/// perf_event_attr's config, config1, config2 and config3.
using Config = std::array<std::uint64_t, 4>;

/// A named set of bits in one config word, such as "event" at config:0-7,32-35.
struct Field {
  std::string name;
  std::uint8_t word = 0;
  std::uint64_t mask = 0;

  /// Reads sysfs's form, "config1:0-7,32".
  static Result<Field> parse(std::string_view name, std::string_view layout);
  [[nodiscard]] std::string layout() const;

  [[nodiscard]] std::uint64_t largest() const;
  [[nodiscard]] std::uint64_t get(const Config& config) const;
  /// Replaces the field's bits. False, with `config` unchanged, if the value is too wide.
  [[nodiscard]] bool set(Config& config, std::uint64_t value) const;
};

/// An event that the driver names.
struct Alias {
  std::string name;
  std::string terms;  // "event=0x04,umask=0x03"; a value of `?` is the user's to give.
  double scale = 1;
  std::string unit;
  bool per_package = false;  // Every CPU of a package reads the same counter.
  bool snapshot = false;     // A level, not a running total.
};

enum class PmuKind : std::uint8_t {
  core,      // Counts for a task or a CPU, on a few counters.
  uncore,    // Counts for a package or a device, opened on the CPUs of its cpumask.
  software,  // Counts for a task or a CPU with no counters to share: software, tracepoint, breakpoint, msr.
};

struct Pmu {
  std::string name;    // "uncore_imc_0". A described PMU stands for all its boxes: "uncore_imc".
  std::string family;  // The name without its box number: "uncore_imc".
  PmuKind kind = PmuKind::software;
  std::optional<std::uint32_t> type;  // perf_event_attr.type; none if the PMU isn't present.
  CpuList cpus;                       // An uncore's cpumask, or a core type's CPUs. Empty: any CPU.
  std::string identifier;             // What a system table's `Compat` must match; an Arm core's MIDR.
  std::vector<Field> fields;
  std::vector<std::string> newer_fields;  // Those in config4 or a later word, which can't be set.
  std::vector<Alias> aliases;
  std::vector<std::pair<std::string, std::string>> capabilities;
  std::optional<Error> fault;  // Set if its sysfs files are malformed; reported when the PMU is used.

  /// Look-ups ignore letter case, and give null for an unknown name.
  [[nodiscard]] const Field* field(std::string_view field_name) const;
  [[nodiscard]] const Alias* alias(std::string_view alias_name) const;
  [[nodiscard]] std::string_view capability(std::string_view key) const;
};

/// "uncore_imc" for "uncore_imc_0".
[[nodiscard]] std::string_view pmu_family(std::string_view name);

/// Whether `pattern` selects the PMU `name`: its name, its family or a glob, with or without "uncore_".
[[nodiscard]] bool selects_pmu(std::string_view pattern, std::string_view name);

[[nodiscard]] std::string_view to_string(PmuKind kind);

}  // namespace pmukit
