// Credits one set of counters a CPU to cgroups.
//
// Each CPU remembers the chain of wanted cgroups that its task is in, from the outermost to the innermost.
// When the innermost changes, the counters are read, and what they have counted since the last change goes to
// each cgroup of the old chain. A switch within a cgroup reads no counter.
//
// A new cgroup gets its slot here, inside mkdir, so it has one before any task can enter it. User space hears
// of that later, and frees the slot if the name isn't wanted.
#include <linux/bpf.h>
// These need the types above.
#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#include "os/bpf/maps.h"

// The kernel lets only programs that are compatible with the GPL read counters.
char program_license[] SEC("license") = "Dual MIT/GPL";

// The fields that are read. libbpf finds their places in the running kernel's BTF.
#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)
struct kernfs_node {
  const char* name;
  __u64 id;
};
struct cgroup_root {
  int hierarchy_id;
};
struct cgroup {
  int level;
  struct kernfs_node* kn;
  struct cgroup_root* root;
  struct cgroup* ancestors[];
};
struct cgroup___before_6_1 {
  __u64 ancestor_ids[1];
};
struct cgroup_subsys_state {
  struct cgroup* cgroup;
};
struct css_set {
  struct cgroup_subsys_state* subsys[1];
  struct cgroup* dfl_cgrp;
};
struct task_struct {
  struct css_set* cgroups;
};
#pragma clang attribute pop
enum cgroup_subsys_id { perf_event_cgrp_id };

enum { kLevels = kBpfDeepestLevel + 1 };

struct Chain {
  __u32 length;
  __u32 innermost;
  __u32 slots[kLevels];
};

struct Cpu {
  __u64 set;  // The address of its task's css_set, which stands for all of its cgroups.
  __u32 busy;
  __u32 lane;
  __u32 current;  // Which of the chains. The other is for the next task.
  struct Chain chains[2];
};

const volatile struct BpfSizes sizes = {};

#define MAP(name, kind, key_bytes, value_bytes, flags) \
  struct {                                             \
    __uint(type, BPF_MAP_TYPE_##kind);                 \
    __uint(key_size, key_bytes);                       \
    __uint(value_size, value_bytes);                   \
    __uint(map_flags, flags);                          \
    __uint(max_entries, 1);                            \
  } name SEC(".maps")

MAP(events, PERF_EVENT_ARRAY, 4, 4, 0);  // CPU by CPU.
MAP(lanes, ARRAY, 4, 4, 0);              // One more than each CPU's; 0 if it isn't counted.
MAP(cells, ARRAY, 4, sizeof(struct BpfCell), BPF_F_MMAPABLE);  // Lane by lane, then slot by slot.
MAP(entries, HASH, 8, sizeof(struct BpfEntry), 0);
MAP(free_slots, QUEUE, 0, 4, 0);
MAP(notices, RINGBUF, 0, 0, 0);
MAP(shared, ARRAY, 4, sizeof(struct BpfShared), BPF_F_MMAPABLE);
MAP(cpus, PERCPU_ARRAY, 4, sizeof(struct Cpu), 0);
MAP(latest, PERCPU_ARRAY, 4, sizeof(struct BpfCell), 0);  // Each counter's last reading.

static __always_inline void* at(void* map, __u32 index) { return bpf_map_lookup_elem(map, &index); }

static __always_inline __u64 word_at(const void* address) {
  __u64 word = 0;
  bpf_probe_read_kernel(&word, sizeof word, address);
  return word;
}

/// The set's cgroup in the hierarchy that has the perf_event controller, of either version.
static __always_inline struct cgroup* cgroup_of(struct css_set* set) {
  const __u64 controller = bpf_core_enum_value(enum cgroup_subsys_id, perf_event_cgrp_id);
  struct cgroup_subsys_state* css = (void*)word_at((char*)&set->subsys + 8 * controller);
  struct cgroup* cgroup = BPF_CORE_READ(css, cgroup);
  // On version 2, that is the root for every task until some controller has been enabled below the root.
  return BPF_CORE_READ(cgroup, root, hierarchy_id) == 0 ? BPF_CORE_READ(set, dfl_cgrp) : cgroup;
}

static __always_inline struct cgroup_root* hierarchy(void) {
  struct task_struct* task = (void*)bpf_get_current_task();
  struct cgroup* cgroup = cgroup_of(BPF_CORE_READ(task, cgroups));
  return BPF_CORE_READ(cgroup, root);
}

static __always_inline __u64 ancestor_id(struct cgroup* cgroup, __u64 level) {
  if (!bpf_core_field_exists(cgroup->ancestors))
    return word_at((char*)&((struct cgroup___before_6_1*)cgroup)->ancestor_ids + 8 * level);
  struct cgroup* ancestor = (void*)word_at((char*)&cgroup->ancestors + 8 * level);
  return BPF_CORE_READ(ancestor, kn, id);
}

/// Moves `last` up to `now`, and says by how much.
static __always_inline __u64 advance(__u64* last, __u64 now) {
  const __s64 step = now - *last;
  if (step <= 0) return 0;
  *last = now;
  return step;
}

// Functions that aren't static are verified once, not once for each round of the loops that call them.

__noinline int add(__u32 index, __u64 value, __u64 enabled, __u64 waiting) {
  struct BpfCell* cell = at(&cells, index);
  if (!cell) return 0;
  if (value) __sync_fetch_and_add(&cell->value, value);
  if (waiting) __sync_fetch_and_add(&cell->waiting, waiting);
  __sync_fetch_and_add(&cell->enabled, enabled);
  return 0;
}

/// Gives what one counter has counted since its last reading to the CPU's current chain.
__noinline int credit(__u32 counter, __u32 switching) {
  struct Cpu* cpu = at(&cpus, 0);
  struct BpfCell* last = at(&latest, counter);
  struct BpfShared* common = at(&shared, 0);
  struct bpf_perf_event_value now;
  const __u64 event = bpf_get_smp_processor_id() * sizes.counters + counter;
  if (!cpu || !last || !common || bpf_perf_event_read_value(&events, (__u32)event, &now, sizeof now))
    return 0;

  const __u64 enabled = advance(&last->enabled, now.enabled);
  const __u64 waiting = advance(&last->waiting, now.enabled - now.running);
  if (enabled > waiting) now.counter += switching & common->counts_switches[counter % kBpfMostCounters];
  const __u64 value = advance(&last->value, now.counter);
  const struct Chain* chain = &cpu->chains[cpu->current & 1];
  for (__u32 i = 0; i < kLevels && i < chain->length; ++i)
    add((cpu->lane * sizes.slots + chain->slots[i]) * sizes.counters + counter, value, enabled, waiting);
  return 0;
}

enum Step { kUnknown, kGoOn, kLast };

/// Adds the cgroup's ancestor at `level` to the CPU's next chain, if it is wanted.
__noinline int visit(__u64 cgroup, __u32 level) {
  const __u64 id = ancestor_id((void*)cgroup, level);
  const struct BpfEntry* entry = bpf_map_lookup_elem(&entries, &id);
  struct Cpu* cpu = at(&cpus, 0);
  if (!entry || !cpu) return kUnknown;
  const __u32 slot = entry->slot;
  struct Chain* next = &cpu->chains[~cpu->current & 1];
  if (slot) next->innermost = next->slots[next->length++ % kLevels] = slot;
  return entry->levels >> 1 ? kGoOn : kLast;
}

/// The CPU goes on in the cgroup of `set`. With `flushing`, the old chain is credited even if it is the same.
__noinline int enter(__u64 set, __u32 switching, __u32 flushing) {
  struct Cpu* cpu = at(&cpus, 0);
  const __u32* lane = at(&lanes, bpf_get_smp_processor_id());
  if (!cpu || !lane || !*lane) return 0;
  cpu->set = set;
  cpu->lane = *lane - 1;
  struct Chain* next = &cpu->chains[~cpu->current & 1];
  next->length = next->innermost = 0;

  struct cgroup* cgroup = cgroup_of((struct css_set*)set);
  const __u32 depth = BPF_CORE_READ(cgroup, level);
  // In a cgroup namespace, the known cgroups begin below the root.
  int inside = 0;
  for (__u32 level = 0; level < kLevels && level <= depth; ++level) {
    const int step = visit((__u64)cgroup, level);
    if (step == kLast || (step == kUnknown && inside)) break;
    inside = step == kGoOn;
  }

  if (!flushing && next->innermost == cpu->chains[cpu->current & 1].innermost) return 0;
  for (__u32 counter = 0; counter < sizes.counters; ++counter) credit(counter, switching);
  cpu->current ^= 1;
  return 0;
}

static __always_inline void follow(struct task_struct* task, __u32 switching, __u32 flushing) {
  const __u64 set = (__u64)BPF_CORE_READ(task, cgroups);
  struct Cpu* cpu = at(&cpus, 0);
  // A flush on the caller's own CPU runs with interrupts on.
  if (!cpu || cpu->busy || (set == cpu->set && !flushing)) return;
  cpu->busy = 1;
  enter(set, switching, flushing);
  cpu->busy = 0;
}

SEC("raw_tp")
int on_switch(struct bpf_raw_tracepoint_args* context) {
  follow((void*)context->args[2], 1, 0);
  return 0;
}

/// The running task may have been moved to another cgroup, or switched to unannounced.
SEC("raw_tp")
int on_move(void* context) {
  follow((void*)bpf_get_current_task(), 0, 0);
  return 0;
}

/// User space runs this on each CPU. It returns the number of the hierarchy, which is 0 for version 2.
SEC("raw_tp")
int on_flush(void* context) {
  follow((void*)bpf_get_current_task(), 0, 1);
  struct cgroup_root* root = hierarchy();
  return root ? BPF_CORE_READ(root, hierarchy_id) : -1;
}

/// Each hierarchy numbers its own cgroups.
static __always_inline struct cgroup* subject_of(struct bpf_raw_tracepoint_args* context) {
  struct cgroup* cgroup = (void*)context->args[0];
  return BPF_CORE_READ(cgroup, root) == hierarchy() ? cgroup : 0;
}

SEC("raw_tp")
int on_mkdir(struct bpf_raw_tracepoint_args* context) {
  struct cgroup* cgroup = subject_of(context);
  struct BpfShared* common = at(&shared, 0);
  if (!cgroup || !common) return 0;
  const __u32 level = BPF_CORE_READ(cgroup, level);
  struct BpfNotice notice = {.id = BPF_CORE_READ(cgroup, kn, id),
                             .parent = ancestor_id(cgroup, level - 1),
                             .time = bpf_ktime_get_ns(),
                             .kind = kBpfMade};
  const struct BpfEntry* parent = bpf_map_lookup_elem(&entries, &notice.parent);
  if (!parent || !(parent->levels >> 1)) return 0;

  struct BpfEntry entry = {.levels = parent->levels >> 1};
  if (entry.levels & 1) bpf_map_pop_elem(&free_slots, &notice.slot);
  entry.slot = notice.slot;
  __u64 length =
      bpf_probe_read_kernel_str(notice.name, sizeof notice.name, BPF_CORE_READ(cgroup, kn, name)) - 1;
  // Linux 6.1's verifier must see the very number that is used being checked.
  asm volatile("" : "+r"(length));
  if (length < kBpfLongestName && level < kLevels &&
      !bpf_map_update_elem(&entries, &notice.id, &entry, BPF_ANY)) {
    if (!bpf_ringbuf_output(&notices, &notice, sizeof notice - kBpfLongestName + length + 1, 0)) return 0;
    bpf_map_delete_elem(&entries, &notice.id);
  }
  if (notice.slot) bpf_map_push_elem(&free_slots, &notice.slot, 0);
  __sync_fetch_and_add(&common->unreported, 1);
  __sync_fetch_and_add(&common->stale, 1);
  return 0;
}

SEC("raw_tp")
int on_rmdir(struct bpf_raw_tracepoint_args* context) {
  struct cgroup* cgroup = subject_of(context);
  struct BpfShared* common = at(&shared, 0);
  if (!cgroup || !common) return 0;
  struct BpfNotice notice = {.id = BPF_CORE_READ(cgroup, kn, id), .kind = kBpfRemoved};
  if (bpf_map_delete_elem(&entries, &notice.id)) return 0;
  if (bpf_ringbuf_output(&notices, &notice, sizeof notice - kBpfLongestName, 0))
    __sync_fetch_and_add(&common->stale, 1);
  return 0;
}

/// Only version 1 lets a cgroup be renamed.
SEC("raw_tp")
int on_rename(struct bpf_raw_tracepoint_args* context) {
  struct BpfShared* common = at(&shared, 0);
  if (common && subject_of(context)) __sync_fetch_and_add(&common->stale, 1);
  return 0;
}
