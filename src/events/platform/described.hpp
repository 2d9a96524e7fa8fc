// PMUs and machines made from our descriptors, for CPUs that aren't at hand.
#pragma once

#include "events/machine/machine.hpp"
#include "events/platform/model.hpp"

namespace pmukit {

/// The PMU that a `[pmu.NAME]` descriptor describes. It stands for all its boxes, and has no `type`.
[[nodiscard]] Pmu describe_pmu(catalog::Node descriptor);

/// One core of the model, with its threads and those PMUs whose type is the same on every machine.
[[nodiscard]] Machine describe_machine(const Model& model);

}  // namespace pmukit
