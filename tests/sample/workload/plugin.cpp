#include "touch.hpp"

extern "C" [[gnu::noinline]] void TOUCH() { PMUKIT_TOUCH(PAGES); }

extern "C" [[gnu::visibility("default")]] void run() { TOUCH(); }
