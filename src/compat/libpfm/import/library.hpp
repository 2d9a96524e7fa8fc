// A real libpfm4, to be asked about its tables. Only library.cpp sees its headers.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.hpp"
#include "compat/libpfm/dialect/format.hpp"

namespace pmukit::import::pfm {

using namespace pmukit::libpfm;

/// An event or an attribute. The texts are libpfm4's own constants.
struct Item {
  std::string_view name, description, equivalent;
  Entry entry;  // Without its texts.
  bool is_integer = false;
};

struct ListedEvent {
  Item item;
  std::vector<Item> masks, modifiers;
  std::array<Bits, 2> settings{};
};

struct ListedPmu {
  std::string_view name, description;
  PmuRecord record;
  std::vector<int> events;
  std::vector<std::string_view> event_names;
};

struct Answer {
  Status status = Status::ok;
  Codes codes{};
  std::uint8_t count = 0;
  std::string qualified;  // Only if it was asked for.

  explicit operator bool() const { return status == Status::ok; }
};

struct PerfAnswer {
  std::uint32_t type = 0;
  std::uint64_t config = 0;
  Bits excluded = 0;
};

/// Started so that it encodes for every PMU, whatever this machine's CPU is. Starting sets libpfm4's
/// environment variables.
class Library {
 public:
  /// The one that this program is linked with.
  static Result<Library> installed();
  /// Another version, which stays loaded beside that one.
  static Result<Library> load(const std::string& path);

  [[nodiscard]] const std::vector<ListedPmu>& pmus() const { return pmus_; }
  [[nodiscard]] const std::array<Item, kSettings>& settings() const { return settings_; }
  Result<ListedEvent> list_event(int index) const;

  /// `levels` are those that apply where the spec gives none.
  [[nodiscard]] Answer ask(const std::string& spec, bool qualify = false, Bits levels = 0) const;
  /// With no level asked for. Nothing for an uncore PMU that this machine lacks.
  [[nodiscard]] std::optional<PerfAnswer> ask_perf(const std::string& spec) const;

 private:
  struct Functions;
  static Result<Library> start(const Functions& functions);

  std::shared_ptr<const Functions> pfm_;
  std::vector<ListedPmu> pmus_;
  std::array<Item, kSettings> settings_;
};

}  // namespace pmukit::import::pfm
