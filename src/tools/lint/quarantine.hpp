// Keeps the faults of tables that nobody has looked at yet from being counted.
#pragma once

#include "base/error.hpp"
#include "events/catalog/draft.hpp"

namespace pmukit::lint {

/// Refuses, with a note, Linux's events that share their bits or their name with a different event: one of
/// them is wrong, and nothing says which. `draft` must hold the descriptors of its models. The encoder and
/// the planner refuse the other kinds of fault by themselves.
Result<void> refuse_shared_codes(catalog::Draft& draft);

}  // namespace pmukit::lint
