// The threads of a recording, as a tree of who started whom.
#pragma once

#include <string_view>
#include <vector>

#include "profile/stream/sample_stream.hpp"

namespace pmukit::profile {

struct Task {
  std::int32_t pid = 0;
  std::int32_t tid = 0;
  std::int32_t parent = -1;  // The thread that started it; -1 if the recording doesn't tell.
  NameId comm{};             // Its last name.
  std::size_t depth = 0;
};

/// Each comes after its parent, and siblings in order of their ids. It reads the stream to its end.
Result<std::vector<Task>> list_tasks(SampleStream& stream);

}  // namespace pmukit::profile
