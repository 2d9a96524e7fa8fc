obj-y += counters.o description.o pci.o registers.o sampling.o
