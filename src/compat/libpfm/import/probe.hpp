// Questions about one event, put to libpfm4.
#pragma once

#include <optional>
#include <string>

#include "compat/libpfm/import/library.hpp"

namespace pmukit::import::pfm {

/// Masks that libpfm4 accepts together, and the modifier that it then insists on, if any.
struct Combination {
  MaskSet masks;
  std::optional<std::size_t> demanded;
};

class Probe {
 public:
  Probe(const Library& library, std::string_view pmu, const ListedEvent& event, std::uint64_t empty_filter);

  [[nodiscard]] const ListedEvent& event() const { return event_; }
  /// The two indexes after those of the named masks.
  [[nodiscard]] std::size_t no_mask() const { return event_.masks.size(); }
  [[nodiscard]] std::size_t number_mask() const { return event_.masks.size() + 1; }
  /// Whether libpfm4 has filled in an empty filter, which the answers leave out.
  [[nodiscard]] bool has_filter() const { return has_filter_; }

  /// ":name=value"
  [[nodiscard]] std::string modifier(std::size_t index, std::uint64_t value) const;
  [[nodiscard]] std::string spec(const Combination& combination) const;

  Answer ask(const Combination& combination, std::string_view more = {}, bool qualify = false);
  /// Tries each integer modifier if libpfm4 seems to miss one, and notes in `combination` which it was.
  Answer ask_completed(Combination& combination, bool qualify);

  /// The masks that an answer's qualified name has.
  [[nodiscard]] MaskSet masks_in(const Answer& answer) const;

 private:
  const Library& library_;
  std::string name_;
  const ListedEvent& event_;
  std::uint64_t empty_filter_;
  bool has_filter_ = false;
};

/// The number of codes, if the last of them is 0 and so doesn't show it; else 1.
[[nodiscard]] std::uint8_t padded_count(const Answer& answer);

}  // namespace pmukit::import::pfm
