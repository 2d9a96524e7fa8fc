// Reads the model's description, which QEMU hands over through its firmware configuration port.
#include <asm/apic.h>
#include <asm/io.h>
#include <linux/hash.h>
#include <linux/string.h>
#include <uapi/linux/qemu_fw_cfg.h>

#include "model.h"

struct description model;
struct unit model_cpus[NR_CPUS], model_sockets[MAX_SOCKETS];

enum { FW_CFG_SELECTOR = 0x510, FW_CFG_DATA = 0x511, TABLE_BITS = 13 };

static struct reg table[1 << TABLE_BITS];
static int slots = 1;  // Slot 0 stands for every register that is absent.
static char text[32768];
static const char* mistake;

static struct reg* bucket(address_t address) {
  u32 i = hash_32(address, TABLE_BITS);
  while (table[i].slot && table[i].address != address) i = (i + 1) % ARRAY_SIZE(table);
  return &table[i];
}

const struct reg* model_register(address_t address) {
  const struct reg* reg = bucket(address);
  return reg->slot ? reg : NULL;
}

u64* model_value(struct unit* unit, address_t address) {
  unit->values[0] = 0;
  return &unit->values[bucket(address)->slot];
}

static u16 declare(address_t address, bool package) {
  struct reg* reg = bucket(address);
  if (!address) return 0;
  if (!reg->slot && slots == MAX_REGISTERS) return mistake = "too many registers", 0;
  if (!reg->slot) *reg = (struct reg){.address = address, .package = package, .slot = slots++};
  return reg->slot;
}

static void declare_range(address_t first, int count) {
  for (int i = 0; i < count; i++) declare(first + i, false);
}

static void add_alias(address_t address, u16 slot, bool narrow) {
  *bucket(address) = (struct reg){.address = address, .narrow = narrow, .slot = slot};
}

static void add_register(const struct line* line) {
  const u16 slot = declare(line->at, line->package);

  bucket(line->at)->constant = line->constant;
  for (int cpu = 0; cpu < NR_CPUS; cpu++)
    if (applies(line, cpu)) model_cpus[cpu].values[slot] = line->value;
  for (int socket = 0; socket < MAX_SOCKETS; socket++) model_sockets[socket].values[slot] = line->value;
}

static void add_counter(const struct line* line, u32 offset, u32 index) {
  const bool package = line->package;
  // In PCI's space a counter takes two words, and its select register one.
  const u32 step = index * line->stride, select_step = line->device ? step / 2 : step;
  struct counter* counter = &model.counters[package][model.counter_count[package]];

  if (model.counter_count[package] == MAX_COUNTERS) {
    mistake = "too many counters";
    return;
  }
  model.counter_count[package]++;
  *counter = (struct counter){.line = line, .offset = offset, .number = line->number + index};
  counter->value = declare(line->at + offset + step, package);
  if (line->select) counter->select = declare(line->select + offset + select_step, package);
  if (line->freeze) counter->freeze = declare(line->freeze + offset, package);
  if (line->narrow) add_alias(line->narrow + step, counter->value, true);
}

static void add(struct line* line) {
  line->count = line->count ?: 1;
  line->stride = line->stride ?: 1;
  line->boxes = line->boxes ?: 1;
  line->package |= line->kind == BOX || line->device;
  if (line->device) {
    u64* const addresses[] = {&line->at, &line->select, &line->freeze};
    for (int i = 0; i < ARRAY_SIZE(addresses); i++)
      if (*addresses[i]) *addresses[i] = pci_address(line->device, *addresses[i]);
    line->step = pci_address(1, 0) - pci_address(0, 0);
  }
  switch (line->kind) {
    case REGISTER:
      return line->as ? add_alias(line->at, declare(line->as, false), false) : add_register(line);
    case CONTROL:
      model.enable = declare(line->enable, false);
      model.status = declare(line->status, false);
      model.acknowledge = declare(line->acknowledge, false);
      model.fixed = declare(line->fixed, false);
      return;
    case GENERAL:
    case FIXED:
    case BOX:
    case FREE:
      for (int i = 0; i < line->boxes * line->count; i++)
        add_counter(line, i / line->count * line->step, i % line->count);
      return;
    case QUALIFIER:
      for (int box = 0; box < line->boxes; box++) declare(line->at + box * line->step, line->package);
      return;
    case LBR:
      model.lbr = line;
      declare_range(line->from, line->count);
      declare_range(line->to, line->count);
      declare(line->top, false);
      declare(line->enable, false);
      return;
    case SMALL_CPUS:
      model.small_cpus = line->mask;
      return;
    default:
      return;
  }
}

static bool set_key(struct line* line, char* word) {
#define KEY(name) \
  { #name, offsetof(struct line, name) }
  static const struct {
    const char* name;
    size_t offset;
  } keys[] = {KEY(big),    KEY(small),  KEY(package), KEY(count),       KEY(stride),   KEY(boxes),
              KEY(step),   KEY(leaf),   KEY(subleaf), KEY(eax),         KEY(ebx),      KEY(ecx),
              KEY(edx),    KEY(at),     KEY(value),   KEY(narrow),      KEY(width),    KEY(rdpmc),
              KEY(select), KEY(on),     KEY(mask),    KEY(code),        KEY(as),       KEY(bits),
              KEY(freeze), KEY(enable), KEY(status),  KEY(acknowledge), KEY(fixed),    KEY(busy),
              KEY(idle),   KEY(first),  KEY(second),  KEY(from),        KEY(to),       KEY(top),
              KEY(device), KEY(id),     KEY(node),    KEY(number),      KEY(constant), KEY(replace)};
  const char* name = strsep(&word, "=");

  for (int i = 0; i < ARRAY_SIZE(keys); i++)
    if (!strcmp(name, keys[i].name)) return !kstrtou64(word ?: "1", 0, (void*)line + keys[i].offset);
  return false;
}

static void parse_line(char* words) {
  static const char* const kinds[KINDS] = {"cpuid", "register",  "control", "general", "fixed", "box",
                                           "free",  "qualifier", "rate",    "lbr",     "pci",   "small-cpus"};
  char* word = strsep(&words, " ");
  const int kind = match_string(kinds, KINDS, word);
  struct line* line = &model.lines[model.line_count];

  if (kind < 0 || model.line_count == MAX_LINES) {
    mistake = word;
    return;
  }
  model.line_count++;
  line->kind = kind;
  line->rdpmc = U64_MAX;
  while ((word = strsep(&words, " ")))
    if (!set_key(line, word)) mistake = word;
  add(line);
}

static void read_file(const char* name) {
  __be32 files;

  outw(FW_CFG_FILE_DIR, FW_CFG_SELECTOR);
  insb(FW_CFG_DATA, &files, sizeof files);
  for (u32 i = 0; i < be32_to_cpu(files); i++) {
    struct fw_cfg_file file;
    insb(FW_CFG_DATA, &file, sizeof file);
    if (strcmp(file.name, name) || be32_to_cpu(file.size) >= sizeof text) continue;
    outw(be16_to_cpu(file.select), FW_CFG_SELECTOR);
    insb(FW_CFG_DATA, text, be32_to_cpu(file.size));
    return;
  }
  mistake = name;
}

void model_load(void) {
  static bool loaded;
  char *rest = text, *line;

  if (loaded) return;
  loaded = true;
  // QEMU's APIC timer runs at 1 GHz. Measuring that would be half of a boot.
  lapic_timer_period = NSEC_PER_SEC / HZ;
  read_file("opt/pmukit/model");
  while ((line = strsep(&rest, "\n")))
    if (*line) parse_line(line);
}

// The description is read before there is a console.
static int __init report_mistake(void) {
  if (mistake) panic("the PMU model's description is wrong at '%s'", mistake);
  return 0;
}
early_initcall(report_mistake);
