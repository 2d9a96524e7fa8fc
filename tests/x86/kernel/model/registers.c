// Answers CPUID, RDMSR, WRMSR and RDPMC. What the description doesn't name goes on to QEMU.
#include <asm/traps.h>
#include <linux/kdebug.h>
#include <linux/topology.h>
#include <linux/uaccess.h>

#include "model.h"

#if LINUX_VERSION_MAJOR >= 7
#include <asm/cpuid/api.h>
#endif

enum { THIS_SOCKET = -1 };

static void store(struct unit* unit, const struct reg* reg, u64 value) {
  if (reg->constant) return;
  if (reg->narrow) value = (s32)value;
  for (int i = 0; i < model.counter_count[reg->package]; i++) {
    const struct counter* counter = &model.counters[reg->package][i];
    if (counter->value == reg->slot) value &= largest_value(counter);
  }
  if (reg->slot == model.acknowledge) {
    unit->values[model.status] &= ~value;
  } else {
    unit->values[reg->slot] = value;
  }
}

bool model_access(address_t address, int socket, u64* value, bool write) {
  const struct reg* reg;
  struct unit* unit;
  unsigned long flags;

  model_load();
  reg = model_register(address);
  if (!reg) return false;
  local_irq_save(flags);
  if (reg->package) {
    if (socket == THIS_SOCKET) socket = topology_physical_package_id(raw_smp_processor_id());
    unit = &model_sockets[socket];
    model_advance_socket(socket);
  } else {
    unit = this_cpu_unit();
    model_advance_cpu();
  }
  if (write) {
    store(unit, reg, *value);
    if (!reg->package) model_arm_timer();
  } else {
    *value = unit->values[reg->slot];
  }
  local_irq_restore(flags);
  return true;
}

u64 model_read_msr(u32 msr) {
  u64 value;
  return model_access(msr, THIS_SOCKET, &value, false) ? value : native_read_msr(msr);
}

#if LINUX_VERSION_MAJOR >= 7
int model_read_msr_safe(u32 msr, u64* value) {
  return model_access(msr, THIS_SOCKET, value, false) ? 0 : native_read_msr_safe(msr, value);
}

void model_write_msr(u32 msr, u64 value) {
  if (!model_access(msr, THIS_SOCKET, &value, true)) native_write_msr(msr, value);
}

int model_write_msr_safe(u32 msr, u64 value) {
  return model_access(msr, THIS_SOCKET, &value, true) ? 0 : native_write_msr_safe(msr, value);
}
#else
u64 model_read_msr_safe(u32 msr, int* error) {
  u64 value;
  *error = 0;
  return model_access(msr, THIS_SOCKET, &value, false) ? value : native_read_msr_safe(msr, error);
}

void model_write_msr(u32 msr, u32 low, u32 high) {
  u64 value = low | (u64)high << 32;
  if (!model_access(msr, THIS_SOCKET, &value, true)) native_write_msr(msr, low, high);
}

int model_write_msr_safe(u32 msr, u32 low, u32 high) {
  u64 value = low | (u64)high << 32;
  return model_access(msr, THIS_SOCKET, &value, true) ? 0 : native_write_msr_safe(msr, low, high);
}
#endif

/// The MSR that RDPMC reads for an index, or 0.
static address_t rdpmc_address(u32 index) {
  for (const struct line* line = model.lines; line < model.lines + model.line_count; line++)
    if (index >= line->rdpmc && index - line->rdpmc < line->count)
      return line->at + (index - line->rdpmc) * line->stride;
  return 0;
}

u64 model_read_pmc(int index) {
  const address_t address = rdpmc_address(index);
  return WARN_ONCE(!address, "RDPMC of %#x", index) ? 0 : model_read_msr(address);
}

// Where user mode may use RDPMC, QEMU makes it an invalid opcode. A bad index stays one.
static int emulate_rdpmc(struct notifier_block* block, unsigned long reason, void* data) {
  static const u8 rdpmc[] = {0x0f, 0x33};
  const struct die_args* trap = data;
  struct pt_regs* regs = trap->regs;
  u8 opcode[sizeof rdpmc];
  u64 value;

  if (reason != DIE_TRAP || trap->trapnr != X86_TRAP_UD || !user_mode(regs) || !rdpmc_address(regs->cx) ||
      copy_from_user_nmi(opcode, (void __user*)regs->ip, sizeof opcode) ||
      memcmp(opcode, rdpmc, sizeof rdpmc))
    return NOTIFY_DONE;
  value = model_read_pmc(regs->cx);
  regs->ax = lower_32_bits(value);
  regs->dx = upper_32_bits(value);
  regs->ip += sizeof rdpmc;
  return NOTIFY_STOP;
}

static int __init catch_rdpmc(void) {
  static struct notifier_block block = {.notifier_call = emulate_rdpmc};
  return register_die_notifier(&block);
}
early_initcall(catch_rdpmc);

void model_cpuid(u32* a, u32* b, u32* c, u32* d) {
  const u32 leaf = *a, subleaf = *c;

  native_cpuid(a, b, c, d);
  model_load();
  for_each_line(line, CPUID) {
    if (line->leaf != leaf || line->subleaf != subleaf || !applies(line, raw_smp_processor_id())) continue;
    if (line->replace) *a = *b = *c = *d = 0;
    *a |= line->eax;
    *b |= line->ebx;
    *c |= line->ecx;
    *d |= line->edx;
  }
}
