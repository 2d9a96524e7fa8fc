// What one event asks of its PMU.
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

struct Claim {
  std::uint8_t shared = 0;  // An index into Rules::shared.
  std::uint64_t value = 0;
};

struct Demand {
  std::uint64_t code = 0;
  CounterMask counters = 0;
  bool unknown = false;  // Nothing says where it may go, so it is safe only alone.
  bool pair = false;
  bool erratum = false;
  std::optional<std::uint64_t> twin_value;  // What it puts in a shared register that has a spare...
  bool choosy = false;                      // ...and whether only one of the two can hold that.
  std::string refusal;                      // Why the driver refuses it even alone.
  bool miscounts = false;                   // As Rule::miscounts.
  std::vector<Claim> claims;
  std::optional<std::uint8_t> needs;  // Indices into Rules::companions.
  std::optional<std::uint8_t> provides;
  std::vector<const Demand*>
      alternatives;  // Other codes that the driver may use, in the order it tries them.

  /// The counters of its alternatives too.
  [[nodiscard]] CounterMask reach() const;
};

/// Works out each distinct demand once. Equal events get the same pointer, which lives as long as the table.
class DemandTable {
 public:
  struct Setting {
    CounterMask general = kAnyGeneral;  // The general counters that exist.
    bool per_task = true;
    bool obey_tables = false;
    bool data_source = false;
  };
  DemandTable(const Rules& rules, Setting setting) : rules_(rules), setting_(setting) {}

  const Demand* of(const Platform& platform, const Event& event);
  /// `listed` holds the counters that a table's row gives.
  const Demand* of(const Words& words, std::optional<CounterMask> listed = {});

 private:
  void apply_rules(const Words& words, Demand& demand) const;
  [[nodiscard]] std::vector<std::uint64_t> other_codes(std::uint64_t code) const;

  const Rules& rules_;
  Setting setting_;
  std::map<std::pair<Words, std::optional<CounterMask>>, Demand> demands_;
  Demand unknown_{.unknown = true};
  Demand absent_{.refusal = "this PMU's driver has no code for it"};
};

}  // namespace pmukit::plan
