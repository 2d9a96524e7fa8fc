! Counts a stretch of code, and then the regions of an OpenMP loop whose threads get unequal shares.
!   gfortran -fopenmp $(pkg-config --variable=fortran_source pmukit-c) from_fortran.f90 $(pkg-config --libs pmukit-c)
program from_fortran
  use pmukit
  implicit none
  type(pmukit_counters) :: counters
  type(pmukit_regions) :: regions
  type(pmukit_report) :: report
  type(pmukit_measurement) :: faults
  real, allocatable :: grid(:, :)
  integer :: column, sweep

  call counters%open("page-faults,instructions")
  allocate (grid(2**20, 4))
  call counters%start()
  grid = 1
  call counters%stop()
  report = counters%report()
  write (*, "(a)", advance="no") report%text
  faults = report%find("page-faults")
  if (faults%has_value) print "(a, i0)", "page-faults = ", faults%count
  call counters%close()

  ! `pmukit stat -D -1` counts only this phase.
  call pmukit_phase_begin()
  call regions%open("task-clock")
  call regions%enter("solve")
  !$omp parallel do num_threads(2) schedule(static) private(sweep)
  do column = 1, 4
    call regions%enter("relax")
    do sweep = 1, column**2
      grid(:, column) = 0.5*grid(:, column) + 1
    end do
    call regions%leave()
  end do
  call regions%leave()
  call pmukit_phase_end()

  report = regions%report()
  write (*, "(a)", advance="no") report%text
  print "(a, f6.3)", "mean = ", sum(dble(grid))/size(grid)
  call regions%close()
end program
