// What one event needs of its PMU: the counters and shared registers, as in the kernel's event_constraint.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "events/encode/event.hpp"
#include "events/plan/rules.hpp"

namespace pmukit::plan {

struct RegisterValue {
  SharedIndex shared{};
  std::uint64_t value = 0;
};

struct Constraint {
  std::uint64_t code = 0;
  CounterMask counters = 0;
  bool unknown = false;  // Nothing says where it may go, so it is safe only alone.
  bool pair = false;
  bool erratum = false;
  std::optional<std::uint64_t>
      paired_register_value;          // What it puts in a shared register that has a spare...
  bool needs_first_register = false;  // ...and whether only one of the two can hold that.
  std::string refusal;                // Why the driver refuses it even alone.
  bool miscounts = false;             // As Rule::miscounts.
  std::vector<RegisterValue> shared_values;
  std::optional<CompanionIndex> needs;
  std::optional<CompanionIndex> provides;
  std::vector<const Constraint*>
      alternatives;  // Other codes that the driver may use, in the order it tries them.

  /// The counters of its alternatives too.
  [[nodiscard]] CounterMask all_counters() const;
};

/// Works out each distinct constraint once. Equal events get the same pointer, which lives as long as the
/// table.
class ConstraintTable {
 public:
  struct Setting {
    CounterMask general = kAnyGeneral;  // The general counters that exist.
    bool per_task = true;
    bool obey_tables = false;
    bool data_source = false;
  };
  ConstraintTable(const Rules& rules, Setting setting) : rules_(rules), setting_(setting) {}

  const Constraint* of(const Platform& platform, const Event& event);
  /// `listed` holds the counters that a table's row gives.
  const Constraint* of(const Words& words, std::optional<CounterMask> listed = {});

 private:
  void apply_rules(const Words& words, Constraint& constraint) const;
  [[nodiscard]] std::vector<std::uint64_t> other_codes(std::uint64_t code) const;

  const Rules& rules_;
  Setting setting_;
  std::map<std::pair<Words, std::optional<CounterMask>>, Constraint> constraints_;
  Constraint unknown_{.unknown = true};
  Constraint absent_{.refusal = "this PMU's driver has no code for it"};
};

}  // namespace pmukit::plan
