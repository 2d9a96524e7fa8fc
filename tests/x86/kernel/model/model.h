// A model of the registers beneath Linux's x86 PMU drivers. It is built into the guests' kernel, and reads
// the CPU that it stands for from a file at boot. docs/guests.md describes that file.
//
// A counter advances with the TSC, at a rate that is a known function of the bits that were written for it.
#pragma once

#include <linux/hrtimer.h>
#include <linux/ptrace.h>
#include <linux/smp.h>
#include <linux/version.h>

// This one needs the types above.
#include <asm/model_hooks.h>

#include "rate.h"

enum { MAX_LINES = 256, MAX_REGISTERS = 2048, MAX_COUNTERS = 128, MAX_SOCKETS = 2, PHASES = 2 };
enum kind {
  CPUID,
  REGISTER,
  CONTROL,
  GENERAL,
  FIXED,
  BOX,
  FREE,
  QUALIFIER,
  RATE,
  LBR,
  PCI,
  SMALL_CPUS,
  KINDS
};
enum mode { USER, KERNEL, IDLE, MODES };

/// A line of the description. Each field is a key of the same name; a key that isn't given is 0.
struct line {
  enum kind kind;
  u64 big, small, package, count, stride, boxes, step;
  u64 leaf, subleaf, replace, eax, ebx, ecx, edx;
  u64 at, value, constant, narrow, width, rdpmc, number;
  u64 select, on, mask, code, as, bits, freeze;
  u64 enable, status, acknowledge, fixed;
  u64 busy, idle, first, second;
  u64 from, to, top, device, id, node;
};

/// An MSR's number, or a place in a PCI function's configuration space.
typedef u32 address_t;
static inline address_t pci_address(u32 function, u32 offset) { return 0x10000000 | function << 12 | offset; }

struct reg {
  address_t address;
  bool package;   // There is one for each socket, not for each CPU.
  bool narrow;    // A write has 32 bits and a sign.
  bool constant;  // Writes are ignored.
  u16 slot;       // Where its value is, in a `struct unit`.
};

struct counter {
  const struct line* line;
  u32 offset;  // Of its box's registers from the first box's.
  u32 number;  // Among those of its line.
  u16 value, select, freeze;
};

/// A CPU, or a socket.
struct unit {
  u64 values[MAX_REGISTERS];
  struct {
    u64 fraction, code, qualifier, rate;
    unsigned phase;
  } counters[MAX_COUNTERS];
  u64 since, ticks[MODES];  // The TSC at the last change of mode, and the ticks that no counter has seen yet.
  enum mode mode;
  unsigned phase;
  bool interrupt;  // An overflow waits for the driver.
  struct hrtimer timer;
};

struct description {
  struct line lines[MAX_LINES];
  int line_count;
  struct counter counters[2][MAX_COUNTERS];  // By `package`.
  int counter_count[2];
  u16 enable, status, acknowledge, fixed;  // Slots; 0 for a register that the CPU lacks.
  const struct line* lbr;
  u64 small_cpus;
};

extern struct description model;
extern struct unit model_cpus[NR_CPUS], model_sockets[MAX_SOCKETS];

#define for_each_line(each, wanted)                                                          \
  for (const struct line* each = model.lines; each < model.lines + model.line_count; each++) \
    if (each->kind == (wanted))

static inline struct unit* this_cpu_unit(void) { return &model_cpus[raw_smp_processor_id()]; }
static inline bool is_small(int cpu) { return model.small_cpus >> cpu & 1; }
static inline bool applies(const struct line* line, int cpu) {
  return !(is_small(cpu) ? line->big : line->small);
}
static inline u64 largest_value(const struct counter* counter) { return BIT_ULL(counter->line->width) - 1; }
/// A core counter's bit in the global registers.
static inline int global_index(const struct counter* counter) {
  return counter->number + (counter->line->kind == FIXED ? 32 : 0);
}

// description.c
void model_load(void);
const struct reg* model_register(address_t address);
/// Scratch space if the CPU has no such register.
u64* model_value(struct unit* unit, address_t address);

// counters.c; interrupts must be off.
void model_advance_cpu(void);
void model_advance_socket(int socket);
/// The fewest ticks in which one of this CPU's counters could need an interrupt.
u64 model_ticks_to_overflow(void);

// registers.c
bool model_access(address_t address, int socket, u64* value, bool write);

// sampling.c; interrupts must be off.
void model_arm_timer(void);
bool model_is_precise(const struct counter* counter);
void model_overflow(const struct counter* counter, bool interrupts, bool user_only);
