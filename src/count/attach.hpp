// Attaching to running tasks, so that each thread is counted exactly once.
//
// A thread that is born while counters are being opened has inherited all, some or none of them, and the
// kernel doesn't tell which. So if any was born, attaching starts again with a watch for forks on each
// thread. The counters of a thread that forks are closed, which takes back all that its children inherited,
// and are opened anew with those of the children. That repeats until no thread has forked in between.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "base/error.hpp"
#include "pmukit/target.hpp"

namespace pmukit::count {

/// How opening one thread's counters ended.
enum class Attached : std::uint8_t {
  whole,
  exited,
  disturbed,  // In a way that a fork at that moment would explain, so it is worth another try.
};

struct Attachment {
  std::vector<int> threads;   // Those that have counters, ascending.
  std::vector<int> children;  // Processes that the target had started already, and that are left out.
  std::optional<Error> gap;   // Set if threads were born too fast for all of them to be caught.
};

/// Calls `open` for each thread of the target, and `close` before it opens one again. Counters must stay
/// stopped meanwhile.
Result<Attachment> attach(const Target& target, const std::function<Result<Attached>(int thread)>& open,
                          const std::function<void(int thread)>& close);

/// What to tell the user of Attachment::children.
[[nodiscard]] Error children_left_out(const std::vector<int>& children);

/// The target's threads at this moment, ascending and each once. Processes that have gone add none, but it is
/// an error if none is left.
Result<std::vector<int>> threads_in(const Target& target);

}  // namespace pmukit::count
