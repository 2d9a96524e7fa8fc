// Turns the ticks that a CPU spends in user mode, in the kernel and idle into counts.
#include <linux/perf_event.h>
#include <linux/sched.h>

#include "model.h"

/// What a counter has been told to do.
struct setting {
  u64 code;
  bool user, kernel, interrupts;
};

static void change_mode(struct unit* cpu, enum mode mode) {
  const u64 now = rdtsc();
  cpu->ticks[cpu->mode] += now - cpu->since;
  cpu->since = now;
  cpu->mode = mode;
}

/// False if the counter is stopped.
static bool core_setting(const struct unit* cpu, const struct counter* counter, struct setting* setting) {
  const struct line* line = counter->line;

  if (model.enable && !(cpu->values[model.enable] >> global_index(counter) & 1)) return false;
  if (line->kind == FIXED) {
    const u64 bits = cpu->values[model.fixed] >> counter->number * INTEL_FIXED_BITS_STRIDE;
    *setting = (struct setting){line->code | (bits & INTEL_FIXED_0_ANYTHREAD ? ARCH_PERFMON_EVENTSEL_ANY : 0),
                                bits & INTEL_FIXED_0_USER, bits & INTEL_FIXED_0_KERNEL,
                                bits & INTEL_FIXED_0_ENABLE_PMI};
  } else {
    const u64 bits = cpu->values[counter->select];
    if (!(bits & ARCH_PERFMON_EVENTSEL_ENABLE)) return false;
    *setting = (struct setting){bits & line->mask, bits & ARCH_PERFMON_EVENTSEL_USR,
                                bits & ARCH_PERFMON_EVENTSEL_OS, bits & ARCH_PERFMON_EVENTSEL_INT};
  }
  return setting->user || setting->kernel;
}

/// The value of the register that qualifies a code, such as an offcore response or a filter. A code that has
/// a twin becomes the first of the two, since the driver may choose either.
static u64 qualifier_of(struct unit* unit, const struct counter* counter, u64* code) {
  for (const struct line* line = counter->line + 1; line->kind == QUALIFIER; line++) {
    if ((*code & line->mask) != line->code) continue;
    if (line->as) *code ^= line->code ^ line->as;
    return *model_value(unit, line->at + counter->offset) & (line->bits ?: U64_MAX);
  }
  return 0;
}

static u64 core_rate(struct unit* cpu, int index, u64 code) {
  const int number = cpu - model_cpus;
  const u64 qualifier = qualifier_of(cpu, &model.counters[false][index], &code);
  typeof(&cpu->counters[0]) last = &cpu->counters[index];

  if (last->rate && last->code == code && last->qualifier == qualifier && last->phase == cpu->phase)
    return last->rate;
  last->code = code;
  last->qualifier = qualifier;
  last->phase = cpu->phase;
  last->rate = hashed_rate(code, qualifier, cpu->phase, is_small(number));
  for_each_line(line, RATE) {
    if (line->code == code && applies(line, number))
      last->rate = cpu->phase && line->second ? line->second : line->first;
  }
  return last->rate;
}

/// Adds to a counter, without wrapping it.
static void add_events(struct unit* unit, const struct counter* counter, int index, u64 ticks, u64 rate) {
  const u64 parts = unit->counters[index].fraction + ticks % RATE_UNIT * rate;
  unit->values[counter->value] += ticks / RATE_UNIT * rate + parts / RATE_UNIT;
  unit->counters[index].fraction = parts % RATE_UNIT;
}

void model_advance_cpu(void) {
  struct unit* cpu = this_cpu_unit();
  u64* const ticks = cpu->ticks;

  change_mode(cpu, cpu->mode);
  for (int i = 0; i < model.counter_count[false]; i++) {
    const struct counter* counter = &model.counters[false][i];
    struct setting setting;

    if (counter->line->kind == FREE) {
      add_events(cpu, counter, i, ticks[USER] + ticks[KERNEL], counter->line->busy);
      add_events(cpu, counter, i, ticks[IDLE], counter->line->idle);
    } else if (core_setting(cpu, counter, &setting)) {
      add_events(cpu, counter, i, setting.user * ticks[USER] + setting.kernel * ticks[KERNEL],
                 core_rate(cpu, i, setting.code));
      while (cpu->values[counter->value] > largest_value(counter)) {
        cpu->values[counter->value] -= largest_value(counter) + 1;
        model_overflow(counter, setting.interrupts, !setting.kernel);
      }
    }
  }
  ticks[USER] = ticks[KERNEL] = ticks[IDLE] = 0;
}

// A socket's counters never idle. The second socket's run twice as fast, so that a sum shows which were read.
void model_advance_socket(int number) {
  enum { FROZEN = BIT(8) };
  struct unit* socket = &model_sockets[number];
  const u64 now = rdtsc(), ticks = (now - socket->since) * (number + 1);

  socket->since = now;
  for (int i = 0; i < model.counter_count[true]; i++) {
    const struct counter* counter = &model.counters[true][i];
    const struct line* line = counter->line;
    const u64 select = socket->values[counter->select];

    if (line->kind == FREE) {
      add_events(socket, counter, i, ticks, line->busy);
    } else if (select & (line->on ?: ARCH_PERFMON_EVENTSEL_ENABLE) &&
               !(counter->freeze && socket->values[counter->freeze] & FROZEN)) {
      u64 code = line->code ?: select & line->mask;
      const u64 qualifier = qualifier_of(socket, counter, &code);
      add_events(socket, counter, i, ticks, hashed_rate(code, qualifier, 0, false));
    }
    socket->values[counter->value] &= largest_value(counter);
  }
}

u64 model_ticks_to_overflow(void) {
  struct unit* cpu = this_cpu_unit();
  u64 fewest = U64_MAX;

  for (int i = 0; i < model.counter_count[false]; i++) {
    const struct counter* counter = &model.counters[false][i];
    struct setting setting;
    u64 left;

    if (counter->line->kind == FREE || !core_setting(cpu, counter, &setting)) continue;
    if (!setting.interrupts && !model_is_precise(counter)) continue;
    left = min_t(u64, largest_value(counter) - cpu->values[counter->value] + 1, U64_MAX / RATE_UNIT);
    fewest = min(fewest, left * RATE_UNIT / (core_rate(cpu, i, setting.code) ?: 1));
  }
  return fewest;
}

void model_enter_kernel(void) { change_mode(this_cpu_unit(), KERNEL); }

// A thread enters its second phase by taking a name that begins so.
void model_enter_user(void) {
  struct unit* cpu = this_cpu_unit();
  const unsigned phase = !strncmp(current->comm, "second", strlen("second"));

  if (phase != cpu->phase) {
    model_advance_cpu();
    cpu->phase = phase;
    model_arm_timer();
  }
  change_mode(cpu, USER);
}

void model_safe_halt(void) {
  struct unit* cpu = this_cpu_unit();

  change_mode(cpu, IDLE);
  native_safe_halt();
  native_irq_disable();
  change_mode(cpu, KERNEL);
  model_advance_cpu();
  model_arm_timer();
  native_irq_enable();
}
