// Gives each socket the PCI bus on which a Xeon has its uncore's devices.
#include <linux/pci.h>
#include <linux/topology.h>

#include "model.h"

enum { LAST_BUS = 0xff, BUSES_A_SOCKET = 0x80 };

static int socket_of(const struct pci_bus* bus) { return ((struct pci_sysdata*)bus->sysdata)->node; }

static const struct line* function_at(unsigned function) {
  for_each_line(line, PCI) {
    if (line->device == function) return line;
  }
  return NULL;
}

static u32 read_word(int socket, const struct line* function, int offset) {
  const address_t address = pci_address(function->device, offset);
  u64 value = 0;

  if (offset == PCI_VENDOR_ID) return PCI_VENDOR_ID_INTEL | function->id << 16;
  if (offset == PCI_CLASS_REVISION) return PCI_CLASS_SYSTEM_OTHER << 16;
  if (offset == PCI_CACHE_LINE_SIZE) return PCI_HEADER_TYPE_MFD << 16;
  if (offset == function->node) return socket;
  if (model_access(address, socket, &value, false)) return value;
  // It may be the upper half of a counter.
  model_access(address - sizeof(u32), socket, &value, false);
  return upper_32_bits(value);
}

static int read_config(struct pci_bus* bus, unsigned number, int offset, int size, u32* value) {
  const struct line* function = function_at(number);

  if (!function) return PCIBIOS_DEVICE_NOT_FOUND;
  *value = read_word(socket_of(bus), function, offset & ~3) >> offset % 4 * 8 & GENMASK(size * 8 - 1, 0);
  return PCIBIOS_SUCCESSFUL;
}

static int write_config(struct pci_bus* bus, unsigned number, int offset, int size, u32 word) {
  u64 value = word;
  model_access(pci_address(number, offset), socket_of(bus), &value, true);
  return PCIBIOS_SUCCESSFUL;
}

static int __init add_buses(void) {
  static struct pci_ops ops = {.read = read_config, .write = write_config};
  static struct pci_sysdata sockets[MAX_SOCKETS];
  const int count = topology_max_packages();

  for (int socket = 0; socket < count; socket++) {
    sockets[socket].node = socket;
    pci_bus_add_devices(
        pci_scan_bus(LAST_BUS - (count - 1 - socket) * BUSES_A_SOCKET, &ops, &sockets[socket]));
  }
  return 0;
}
// After PCI's own start, and before the uncore driver's.
fs_initcall_sync(add_buses);
