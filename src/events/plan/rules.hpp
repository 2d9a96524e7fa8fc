// What a driver allows on one PMU, read from the catalog's `constraints` documents.
// docs/planning.md describes their schema.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/error.hpp"
#include "events/platform/platform.hpp"

namespace pmukit::plan {

/// General counters are bits 0 to 31, and fixed ones follow, as in the x86 driver.
using CounterMask = std::uint64_t;
inline constexpr unsigned kFirstFixed = 32;
inline constexpr CounterMask kAnyGeneral = (CounterMask{1} << kFirstFixed) - 1;
inline constexpr std::size_t kMostSharedRegisters = 32;

/// What rules can see of an event: its four config words, and then a word for how it is opened.
using Words = std::array<std::uint64_t, 5>;
inline constexpr std::uint8_t kModeWord = 4;
inline constexpr std::uint64_t kPreciseMode = 3;     // Its precise level.
inline constexpr std::uint64_t kDataSourceMode = 4;  // Its samples say where data came from.
inline constexpr std::uint64_t kExcludesMode = 8;    // It has any of the exclude_* bits.
inline constexpr std::uint64_t kStrayBitsMode =
    16;  // Its config has bits that are in none of the PMU's fields.

/// Positions in Rules::shared and Rules::companions.
enum class SharedIndex : std::uint8_t {};
enum class CompanionIndex : std::uint8_t {};

struct Bits {
  std::uint8_t word = 0;
  std::uint64_t mask = 1;

  /// Shifted down to the mask's lowest bit; gaps in the mask stay gaps.
  [[nodiscard]] std::uint64_t of(const Words& words) const;
};

struct Condition {
  Bits bits;
  std::vector<std::pair<std::uint64_t, std::uint64_t>> ranges;  // Both ends included.
};

/// A setting that all counters of the PMU share, so that the events which use it must agree.
struct SharedRegister {
  std::string_view name;
  std::string_view title;
  Bits bits;
  std::uint64_t valid = ~std::uint64_t{0};
  std::optional<SharedIndex>
      spare;  // A second register, which the driver takes if this one holds another value.
  std::optional<std::uint64_t> address;
  std::optional<std::uint64_t> code;  // The event and unit mask that count through it.
};

/// An event that must come earlier in the group of those that need it.
struct Companion {
  std::string_view name;
  std::string_view title;
  std::uint64_t code = 0;
  std::uint64_t keep = 0;  // Bits that it takes over from the event that needs it.
  bool leads = false;
};

struct Rule {
  std::vector<Condition> when;
  std::vector<Condition> unless;
  std::optional<CounterMask> counters;  // The first rule that matches and has these decides...
  CounterMask only = ~CounterMask{0};   // ...and every rule that matches narrows them.
  std::string_view refuse;              // With `counters`, only if this rule decides them.
  bool miscounts = false;               // The driver accepts what `refuse` refuses, and counts wrongly.
  std::vector<SharedIndex> takes;
  std::optional<CompanionIndex> needs;
  std::optional<CompanionIndex> provides;
  bool pair = false;     // It takes an even general counter and the next.
  bool erratum = false;  // With SMT, it halves the general counters.
  std::string_view source;

  [[nodiscard]] bool matches(const Words& words) const;
};

using CodePairs = std::vector<std::pair<std::uint64_t, std::uint64_t>>;

/// A document and those that it `uses`, itself first.
class Documents {
 public:
  Documents() = default;
  explicit Documents(std::vector<catalog::Node> nodes) : nodes_(std::move(nodes)) {}

  /// The first document's value at that path.
  [[nodiscard]] catalog::Node find(std::initializer_list<std::string_view> path) const;
  [[nodiscard]] const std::vector<catalog::Node>& nodes() const { return nodes_; }

 private:
  std::vector<catalog::Node> nodes_;
};

struct Rules {
  Documents documents;
  std::optional<unsigned> general;  // None: each event's table row says, or else it is planned alone.
  std::string_view general_name = "gp";
  unsigned first_number = 0;
  std::vector<std::string_view> fixed;
  bool unlimited = false;  // Its events are free-running: there are no counters to share.
  bool exact = false;      // What doesn't fit these rules is known to fail.
  bool in_order = false;   // Counters go to events as they come, not to the most constrained first.
  std::optional<std::uint64_t> watchdog;  // The code that the NMI watchdog pins.
  CodePairs alternatives;
  CodePairs task_alternatives;  // Codes that count the same only while a task runs.
  std::vector<SharedRegister> shared;
  std::vector<Companion> companions;
  std::vector<Rule> rules;

  const SharedRegister& operator[](SharedIndex index) const {
    return shared[static_cast<std::size_t>(index)];
  }
  const Companion& operator[](CompanionIndex index) const {
    return companions[static_cast<std::size_t>(index)];
  }

  [[nodiscard]] std::string counter_name(unsigned counter) const;
  /// "gp0-gp3, fixed1"
  [[nodiscard]] std::string counter_names(CounterMask counters) const;
};

/// The rules of the most specific document for the PMU; without one, rules that know nothing.
Result<Rules> load_rules(const Platform& platform, const Pmu& pmu);

}  // namespace pmukit::plan
