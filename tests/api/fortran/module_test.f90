! Each poke writes one word, which a breakpoint event counts exactly once.
program module_test
  use, intrinsic :: iso_c_binding
  use pmukit
  implicit none
  integer(c_int64_t), target, volatile, save :: word
  character(80) :: spec

  write (spec, "(a, i0, a)") "mem:", transfer(c_loc(word), 0_c_intptr_t), "/8:w:u"
  call test_counters()
  call test_failures()
  call test_regions()
  call test_marks()
  print "(a)", "done"

contains

  subroutine poke(times)
    integer, intent(in) :: times
    integer :: i
    do i = 1, times
      word = 1
    end do
  end subroutine

  subroutine expect(holds, what)
    logical, intent(in) :: holds
    character(*), intent(in) :: what
    if (.not. holds) print "(2a)", "wrong: ", what
  end subroutine

  subroutine test_counters()
    type(pmukit_counters) :: counters
    type(pmukit_report) :: report
    type(pmukit_measurement) :: found
    call counters%open(trim(spec)//",page-faults", metrics="answer=page\-faults*0+42")
    report = counters%report()
    found = report%find(spec)
    call expect(.not. found%has_value .and. found%count == -1, "no value before the start")
    call expect(found%status == pmukit_not_counted .and. len(found%reason) > 0, "why there is none")
    call counters%start()
    call poke(5)
    call counters%stop()
    call poke(100)
    call counters%start()
    call poke(2)
    call counters%stop()
    report = counters%report()
    found = report%find(spec)
    call expect(found%has_value .and. found%count == 7 .and. found%status == pmukit_exact, "spans add up")
    call expect(nint(report%value("ANSWER")) == 42, "a metric, in any letter case")
    found = report%find("cycles")
    call expect(.not. found%has_value, "what wasn't asked for")
    call counters%reset()
    call counters%start()
    call poke(3)
    report = counters%report()
    call expect(nint(report%value(spec)) == 3, "a reset")
    call counters%close()
    call counters%start()
    report = counters%report()
    call expect(size(report%rows) == 0 .and. report%notes == "it is not open", "closed counters")
  end subroutine

  subroutine test_failures()
    type(pmukit_counters) :: counters
    character(200) :: message
    integer :: stat
    call counters%open("page-fualts", stat=stat, errmsg=message)
    call expect(stat /= 0 .and. index(message, "page-fualts") > 0, "an unknown event")
    call counters%open("page-faults", scope="galaxy", stat=stat, errmsg=message)
    call expect(stat /= 0 .and. index(message, "scope") > 0, "an unknown scope")
    if (command_argument_count() > 0) call counters%open("page-fualts")
  end subroutine

  subroutine test_regions()
    type(pmukit_regions) :: regions
    type(pmukit_report) :: report
    type(pmukit_measurement) :: found
    character(20) :: padded = "fill"
    integer :: part, stat
    call regions%open(spec)
    call regions%enter("solve")
    !$omp parallel do num_threads(2) schedule(static)
    do part = 2, 3
      call regions%enter(padded)
      call poke(10**part)
      call regions%leave()
    end do
    call regions%leave()
    call regions%leave(stat)
    call expect(stat /= 0, "leaving no region")
    report = regions%report()
    found = report%find(spec, region="solve/fill")
    call expect(size(report%rows) == 2 .and. found%count == 1100, "one row for a parallel region")
    call expect(found%calls == 2 .and. found%threads == 2, "its calls and threads")
    call expect(all(nint([found%min, found%mean, found%max, 11*found%imbalance]) == [100, 550, 1000, 9]), "its spread")
    report = regions%report(per_thread=.true.)
    call expect(size(report%rows) == 3 .and. sum(report%rows%count) == 1200, "a row for each thread")
    call expect(all(report%rows%thread > 0), "the threads' ids")
    call regions%close()
  end subroutine

  subroutine test_marks()
    integer :: i
    call pmukit_phase_begin()
    do i = 1, 3
      call pmukit_region_begin("marked  ")
      call pmukit_region_end("marked")
    end do
    call pmukit_phase_end()
  end subroutine

end program
