// What the BPF program for cgroups shares with user space. It is C, since that program is.
#pragma once

#include <linux/types.h>

enum {
  /// Raise it with any change here: after an upgrade, a running exporter starts the new loader.
  kBpfInterface = 1,
  kBpfMostCounters = 256,
  /// The deepest cgroup that can be named, from the hierarchy's root. Tasks may be any depth below it.
  kBpfDeepestLevel = 63,
  kBpfLongestName = 256,
};

/// Fixed when the program is loaded.
struct BpfSizes {
  __u32 interface;
  __u32 cpus;      // One more than the highest that is counted.
  __u32 counters;  // On each CPU.
  __u32 lanes;     // Sets of CPUs whose counts are added up.
  __u32 slots;     // Cgroups that can be credited at once. Slot 0 stands for none.
  __u32 entries;   // Cgroups that can be known at once, with those on the way to them.
  __u32 notice_bytes;
};

/// A known cgroup, under its id. Its parent is known too, up to the root of the mount.
struct BpfEntry {
  __u64 levels;  // Bit N: a cgroup N levels below may be wanted. Bit 0 is for this one.
  __u64 slot;
};

/// What one counter has credited to one slot in one lane. Times are in nanoseconds.
struct BpfCell {
  __u64 value;
  __u64 enabled;
  /// The part of `enabled` for which it was off the PMU. Unlike a running time, it agrees with `enabled` even
  /// if the cell is read in mid-update.
  __u64 waiting;
};

enum BpfNoticeKind { kBpfMade, kBpfRemoved };

/// Of a known cgroup, or of a known one's new child. The name is cut after its end.
struct BpfNotice {
  __u64 id;
  __u64 parent;
  __u64 time;  // CLOCK_MONOTONIC.
  __u32 kind;
  __u32 slot;  // 0 if none was wanted, or none was free.
  char name[kBpfLongestName];
};

struct BpfShared {
  __u64 unreported;  // New cgroups that got no notice, for lack of room.
  __u64 stale;       // Changes of any kind that got none.
  /// Set for a counter of context switches. The kernel counts a switch after the program has seen it.
  __u8 counts_switches[kBpfMostCounters];
};

/// The descriptors that the loader sends, in order.
enum BpfPart {
  kBpfEvents,
  kBpfLanes,
  kBpfCells,
  kBpfEntries,
  kBpfFreeSlots,
  kBpfNotices,
  kBpfShared,
  kBpfFirstProgram,
  kBpfOnSwitch = kBpfFirstProgram,
  kBpfOnMove,
  kBpfOnFlush,
  kBpfOnMkdir,
  kBpfOnRmdir,
  kBpfOnRename,
  kBpfParts,
};
