include(../harness/Benchmark.cmake)
pmukit_benchmark(api pmukit::pmukit papi)
# PAPI counts nothing on a CPU that libpfm4 doesn't know. It uses libpfm only for names, so it is given ours.
target_link_libraries(api_bench PRIVATE -Wl,--no-as-needed pmukit_libpfm -Wl,--as-needed)
pmukit_benchmark_program(api first_encode first_encode.c pmukit::c)
pmukit_benchmark_program(api first_encode_libpfm first_encode_libpfm.c pfm)
pmukit_benchmark_program(api first_encode_floor first_encode_floor.c)
