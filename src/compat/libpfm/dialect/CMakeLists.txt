# Defines what events/encode/libpfm.hpp declares, so the two libraries link each other.
pmukit_module(libpfm_dialect pmukit_encode)
