// The PMUs that the drop-in library shows: all of libpfm4's, and then what else the catalog has for this
// machine.
#pragma once

#include <array>
#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "base/lazy.hpp"
#include "compat/libpfm/dialect/resolve.hpp"
#include "extras.hpp"

namespace pmukit::dropin {

using namespace pmukit::libpfm;

/// An event index has ten bits for its PMU's id.
inline constexpr std::uint32_t kMostIds = 1024;

/// What the environment asks for. docs/libpfm.md describes the variables.
struct Environment {
  std::optional<std::string> forced;
  std::string disabled, sysroot, catalogs;
  bool encode_inactive = false;
  bool verbose = false, debug = false, to_stdout = false;

  static Environment read();
  bool operator==(const Environment&) const = default;
};

/// Where a PMU's events are encoded, and opened.
struct Binding {
  const Platform* platform = nullptr;
  const Pmu* pmu = nullptr;
  std::optional<std::uint32_t> type;  // None if this machine can't open them.
};

/// One PMU of the API.
struct ApiPmu {
  int id = 0;
  const char* name = "";
  const char* description = "";
  PmuType type = PmuType::core;
  const PmuRecord* record = nullptr;   // Null if libpfm4 doesn't have it,
  const TableRecord* table = nullptr;  // and so is this.
  bool is_active = false;
  Lazy<Binding> binding;
};

class Registry {
 public:
  /// `ids` is the number of PMU ids that clients ask about.
  static Result<std::unique_ptr<Registry>> open(Environment environment, int ids);

  [[nodiscard]] const Environment& environment() const { return environment_; }
  [[nodiscard]] const Tables& tables() const { return tables_; }
  [[nodiscard]] const Platform& host() const { return host_; }
  /// Whether no catalog or sysroot of the user's can change an event's bits.
  [[nodiscard]] bool is_as_installed() const {
    return environment_.catalogs.empty() && environment_.sysroot.empty();
  }
  /// The settings that a PMU's events lack on this machine.
  [[nodiscard]] Bits withheld(const ApiPmu& api_pmu) const {
    return api_pmu.type == PmuType::generic ? withheld_ : Bits{0};
  }

  /// Null if there is none, or if it is disabled.
  [[nodiscard]] const ApiPmu* api_pmu(int id) const;
  [[nodiscard]] const ApiPmu* api_pmu(std::string_view name) const;
  /// In the order that they are searched.
  [[nodiscard]] std::span<const ApiPmu* const> active() const { return active_; }
  /// The machine's uncore PMUs that libpfm4 doesn't have. Finding them reads all of sysfs.
  [[nodiscard]] const std::deque<ApiPmu>& others() const;

  [[nodiscard]] const Binding& binding(const ApiPmu& api_pmu) const;
  [[nodiscard]] const Extras& extras(const ApiPmu& api_pmu) const;

 private:
  Registry(Environment environment, Platform host, int ids);
  void give_id(ApiPmu& api_pmu, int id);
  void activate(ApiPmu* api_pmu);
  void activate_machine();
  void activate_forced(std::string_view name);
  void activate_cores(const Platform& platform);
  void add_api_pmu(std::deque<ApiPmu>& api_pmus, int id, std::string name, const Platform& platform,
                   const Pmu& pmu) const;
  [[nodiscard]] bool is_disabled(std::string_view name) const;
  [[nodiscard]] Binding bind(const Platform& platform, const Pmu& pmu, std::string_view kernel_name) const;
  /// Null if it is disabled.
  [[nodiscard]] ApiPmu* api_pmu_of(const PmuRecord& record) const;

  Environment environment_;
  Platform host_;
  Tables tables_;
  Bits withheld_ = 0;
  std::deque<ApiPmu> api_pmus_;
  int ids_;
  std::array<ApiPmu*, kMostIds> by_id_{};
  std::vector<ApiPmu*> by_record_;
  std::vector<int> free_ids_;  // Those of other architectures' PMUs, the lowest last.
  std::vector<const ApiPmu*> active_;
  Lazy<std::deque<ApiPmu>> others_;
  mutable std::deque<std::string> texts_;
  mutable std::mutex extras_mutex_;
  mutable std::map<std::tuple<const Platform*, const TableRecord*, std::string_view>, Extras> extras_;
};

}  // namespace pmukit::dropin
