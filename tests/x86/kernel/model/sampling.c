// Overflow interrupts, precise records and last branch records.
//
// A timer stands in for the interrupt, and calls the driver's handler with the registers that it interrupted.
// The model sees no branches, so the last ones are the calls that the frame pointers of user mode lead to.
#include <asm/irq_regs.h>
#include <linux/perf_event.h>
#include <linux/sched/task_stack.h>
#include <linux/uaccess.h>

#include "../perf_event.h"
#include "model.h"

// Long enough for the interrupted code to make progress. A tick is a nanosecond.
enum { SHORTEST_TIMER = 5000, MAX_BRANCHES = 32 };

static bool has_timers;

/// The calls that are under way, the latest first, as far as they are direct ones.
static void find_calls(struct lbr_entry calls[MAX_BRANCHES]) {
  unsigned long next = task_pt_regs(current)->bp;

  memset(calls, 0, MAX_BRANCHES * sizeof *calls);
  for (int i = 0; current->mm && i < MAX_BRANCHES; i++) {
    struct {
      unsigned long next, return_address;
    } frame;
    struct __packed {
      u8 opcode;
      s32 distance;
    } call;

    if (copy_from_user_nmi(&frame, (void __user*)next, sizeof frame) ||
        copy_from_user_nmi(&call, (void __user*)frame.return_address - sizeof call, sizeof call) ||
        call.opcode != CALL_INSN_OPCODE)
      return;
    calls[i].from = frame.return_address - sizeof call;
    calls[i].to = frame.return_address + call.distance;
    next = frame.next;
  }
}

static void fill_lbr(struct unit* cpu) {
  const struct line* lbr = model.lbr;
  struct lbr_entry calls[MAX_BRANCHES];

  if (!lbr || !(*model_value(cpu, lbr->enable) & 1)) return;
  find_calls(calls);
  // The older kind is a ring with a top. The architectural kind begins with the latest.
  *model_value(cpu, lbr->top) = lbr->count - 1;
  for (int i = 0; i < lbr->count; i++) {
    const int entry = lbr->top ? lbr->count - 1 - i : i;
    *model_value(cpu, lbr->from + entry) = calls[i].from;
    *model_value(cpu, lbr->to + entry) = calls[i].to;
  }
}

static void* append(void* end, const void* data, size_t size) { return memcpy(end, data, size) + size; }

/// The record of Nehalem to Skylake. Each format is a prefix of the next.
static void* write_fixed_record(void* at, const struct pt_regs* r, u64 counters) {
  const u64 words[] = {r->flags, r->ip, r->ax, r->bx,  r->cx,  r->dx,  r->si,  r->di,  r->bp,
                       r->sp,    r->r8, r->r9, r->r10, r->r11, r->r12, r->r13, r->r14, r->r15,
                       counters, 0,     0,     0,      r->ip,  0,      rdtsc()};
  return append(at, words, x86_pmu.pebs_record_size);
}

static void* write_adaptive_record(void* at, const struct pt_regs* r, u64 counters, u64 groups, u64 latency) {
  const struct pebs_gprs gprs = {r->flags, r->ip, r->ax, r->cx,  r->dx,  r->bx,  r->sp,  r->bp,  r->si,
                                 r->di,    r->r8, r->r9, r->r10, r->r11, r->r12, r->r13, r->r14, r->r15};
  struct pebs_basic* basic = at;
  void* end = basic + 1;

  if (groups & PEBS_DATACFG_MEMINFO) end = append(end, &(struct pebs_meminfo){}, sizeof(struct pebs_meminfo));
  if (groups & PEBS_DATACFG_GP) end = append(end, &gprs, sizeof gprs);
  if (groups & PEBS_DATACFG_XMMS) end = append(end, &(struct pebs_xmm){}, sizeof(struct pebs_xmm));
  if (groups & PEBS_DATACFG_LBRS) {
    struct lbr_entry calls[MAX_BRANCHES];
    find_calls(calls);
    end = append(end, calls, ((groups >> PEBS_DATACFG_LBR_SHIFT) % MAX_BRANCHES + 1) * sizeof *calls);
  }
  *basic = (struct pebs_basic){.format_group = groups,
                               .retire_latency = x86_pmu.intel_cap.pebs_timing_info ? latency : 0,
                               .format_size = end - at,
                               .ip = r->ip,
                               .applicable_counters = counters,
                               .tsc = rdtsc()};
  return end;
}

static bool is_adaptive(const struct unit* cpu, const struct counter* counter) {
  if (counter->line->kind != FIXED) return cpu->values[counter->select] & ICL_EVENTSEL_ADAPTIVE;
  return cpu->values[model.fixed] >> counter->number * INTEL_FIXED_BITS_STRIDE & ICL_FIXED_0_ADAPTIVE;
}

/// Writes a record and reloads the counter. True if the buffer has reached its threshold.
static bool take_precise_sample(struct unit* cpu, const struct counter* counter, bool user_only) {
  struct debug_store* store = (void*)*model_value(cpu, MSR_IA32_DS_AREA);
  const struct pt_regs* regs = user_only || !get_irq_regs() ? task_pt_regs(current) : get_irq_regs();
  const u64 bit = BIT_ULL(global_index(counter));
  const int first_fixed = x86_pmu.intel_cap.pebs_format < 5 ? MAX_PEBS_EVENTS_FMT4 : MAX_PEBS_EVENTS;
  const int reload = counter->number + (counter->line->kind == FIXED ? first_fixed : 0);
  const u64 code = counter->line->code ?: cpu->values[counter->select] & counter->line->mask;
  void* at = (void*)store->pebs_index;

  cpu->values[counter->value] += store->pebs_event_reset[reload] & largest_value(counter);
  if (store->pebs_index + this_cpu_ptr(&cpu_hw_events)->pebs_record_size + x86_pmu.pebs_record_size >
      store->pebs_absolute_maximum)
    return true;
  if (x86_pmu.intel_cap.pebs_format < 4) {
    at = write_fixed_record(at, regs, bit);
  } else {
    at = write_adaptive_record(at, regs, bit,
                               is_adaptive(cpu, counter) ? *model_value(cpu, MSR_PEBS_DATA_CFG) : 0,
                               retire_latency(code, cpu->phase));
  }
  store->pebs_index = (u64)at;
  return store->pebs_index >= store->pebs_interrupt_threshold;
}

bool model_is_precise(const struct counter* counter) {
  return *model_value(this_cpu_unit(), MSR_IA32_PEBS_ENABLE) >> global_index(counter) & 1;
}

void model_overflow(const struct counter* counter, bool interrupts, bool user_only) {
  struct unit* cpu = this_cpu_unit();
  u64 status = BIT_ULL(global_index(counter));

  if (model_is_precise(counter)) {
    interrupts = take_precise_sample(cpu, counter, user_only);
    status = interrupts ? GLOBAL_STATUS_BUFFER_OVF : 0;
  }
  if (model.status) cpu->values[model.status] |= status;
  cpu->interrupt |= interrupts;
}

void model_arm_timer(void) {
  struct unit* cpu = this_cpu_unit();
  u64 ticks;
  ktime_t due;

  // An idle CPU counts nothing, and arms the timer when it wakes.
  if (!has_timers || cpu->mode == IDLE || !cpu_active(raw_smp_processor_id())) return;
  ticks = cpu->interrupt ? 0 : model_ticks_to_overflow();
  if (ticks == U64_MAX) return;
  due = ktime_add_ns(ktime_get(), max_t(u64, ticks, SHORTEST_TIMER));
  if (!hrtimer_is_queued(&cpu->timer) || ktime_before(due, hrtimer_get_expires(&cpu->timer)))
    hrtimer_start(&cpu->timer, due, HRTIMER_MODE_ABS_PINNED_HARD);
}

static enum hrtimer_restart interrupt_if_due(struct hrtimer* timer) {
  struct unit* cpu = this_cpu_unit();

  model_advance_cpu();
  if (cpu->interrupt) {
    cpu->interrupt = false;
    fill_lbr(cpu);
    x86_pmu.handle_irq(get_irq_regs());
  }
  model_arm_timer();
  return HRTIMER_NORESTART;
}

static int __init make_timers(void) {
  for (int i = 0; i < NR_CPUS; i++) {
#if LINUX_VERSION_MAJOR >= 7
    hrtimer_setup(&model_cpus[i].timer, interrupt_if_due, CLOCK_MONOTONIC, HRTIMER_MODE_ABS_PINNED_HARD);
#else
    hrtimer_init(&model_cpus[i].timer, CLOCK_MONOTONIC, HRTIMER_MODE_ABS_PINNED_HARD);
    model_cpus[i].timer.function = interrupt_if_due;
#endif
  }
  has_timers = true;
  return 0;
}
late_initcall(make_timers);
