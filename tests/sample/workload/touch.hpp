#pragma once

#include <sys/mman.h>
#include <unistd.h>

/// Takes one page fault for each page, in the function that it is written in.
#define PMUKIT_TOUCH(pages)                                                                                  \
  do {                                                                                                       \
    const long step = getpagesize();                                                                         \
    void* start = mmap(nullptr, step * (pages), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0); \
    madvise(start, step*(pages), MADV_NOHUGEPAGE);                                                           \
    for (long i = 0; i < (pages); ++i) static_cast<volatile char*>(start)[i * step] = 1;                     \
    munmap(start, step*(pages));                                                                             \
  } while (false)
