#include "stat/sentinel.hpp"

#include <array>

namespace pmukit::stat {

// No program reaches its first instruction without a page fault in user mode.
Sentinel::Sentinel(kernel::Kernel& kernel, int child, bool inherit) : inherit_(inherit) {
  kernel::Attr attr;
  attr.type = PERF_TYPE_SOFTWARE;
  attr.config = PERF_COUNT_SW_PAGE_FAULTS;
  attr.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED;
  attr.disabled = attr.enable_on_exec = attr.exclude_kernel = 1;
  attr.inherit = inherit;
  if (auto opened = kernel::Handle::open(kernel, attr, {.thread = child})) faults_ = std::move(*opened);
}

std::optional<count::Reading> Sentinel::read() const {
  std::array<std::uint64_t, 2> words{};
  if (!faults_ || faults_.read(words) != sizeof words) return std::nullopt;
  return count::Reading{.value = words[0], .enabled = words[1]};
}

std::string_view Sentinel::missed() const {
  const std::optional<count::Reading> faults = read();
  if (!faults || faults->value != 0) return {};
  return "none of the command was seen: the kernel doesn't count a setuid program; use -a or -G for one";
}

std::optional<Error> Sentinel::gap(const Times& times) const {
  constexpr double kNoticeable = 0.02;  // Seconds; starting and ending a process take less.
  const double used = times.user.value_or(0) + times.system.value_or(0);
  const std::optional<count::Reading> faults = inherit_ && used > kNoticeable ? read() : std::nullopt;
  if (!faults || 2e-9 * static_cast<double>(faults->enabled) + kNoticeable > used) return std::nullopt;
  return Error{
      ErrorKind::permission,
      "most of the command's CPU time is missing from the counts, as happens when it runs a setuid program",
      "count with -a or -G"};
}

}  // namespace pmukit::stat
