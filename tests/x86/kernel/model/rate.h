// The rate of an event that a model's file doesn't name. The tests include this too, for their expected
// values.
#pragma once

enum { RATE_UNIT = 1000000 };  // A rate is the number of events in this many ticks.

/// From 1% to 25% of the ticks. It differs with the code, the value of a register that qualifies the code,
/// the program's phase and the type of core, so a count shows what was programmed, where and for how long.
static inline unsigned long long hashed_rate(unsigned long long code, unsigned long long qualifier,
                                             unsigned phase, bool small) {
  const unsigned long long golden = 0x9e3779b97f4a7c15ULL;
  unsigned long long mixed = (code * 4 + phase * 2ULL + (small ? 1 : 0)) * golden;
  mixed = (mixed ^ mixed >> 32 ^ qualifier) * golden;
  mixed = (mixed ^ mixed >> 32) * golden;
  return RATE_UNIT / 100 + (mixed >> 32) % (RATE_UNIT * 24 / 100);
}

/// The retirement latency in every precise record of a code: 5 to 36 cycles, and 40 more in the second phase.
static inline unsigned long long retire_latency(unsigned long long code, unsigned phase) {
  return 5 + (code ^ code >> 8) % 32 + 40ULL * phase;
}
