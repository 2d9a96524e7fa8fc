#include "os/probe/helper/helper.hpp"

int main(int count, char** words) { return pmukit::probe::run_helper({words + 1, words + count}); }
