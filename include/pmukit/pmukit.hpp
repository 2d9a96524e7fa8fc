// The whole C++ API. See docs/library.md.
#pragma once

#include "pmukit/counters.hpp"
#include "pmukit/cpu.hpp"
#include "pmukit/regions.hpp"
#include "pmukit/session.hpp"
