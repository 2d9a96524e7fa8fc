#pragma once

/* Marks what the shared libraries export. Everything else in them is hidden. */
#define PMUKIT_EXPORT __attribute__((visibility("default")))
