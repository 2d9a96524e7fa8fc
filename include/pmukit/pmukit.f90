! pmukit for Fortran 2008. Compile this file with your own compiler, and link with -lpmukit-c. See docs/library.md.
!
!   type(pmukit_counters) :: counters
!   type(pmukit_report) :: report
!   call counters%open("instructions,page-faults,ipc")
!   call counters%start()
!   call work()
!   call counters%stop()
!   report = counters%report()
!   write (*, "(a)", advance="no") report%text
!
! Trailing blanks of names are ignored. The rules for threads and fork are those of the C++ classes.
module pmukit
  use, intrinsic :: iso_c_binding
  use, intrinsic :: iso_fortran_env, only: error_unit
  implicit none
  private

  public :: pmukit_counters, pmukit_regions, pmukit_report, pmukit_measurement
  public :: pmukit_region_begin, pmukit_region_end, pmukit_phase_begin, pmukit_phase_end
  public :: pmukit_exact, pmukit_estimated, pmukit_not_counted, pmukit_unsupported, pmukit_simulated

  enum, bind(c)
    enumerator :: pmukit_exact, pmukit_estimated, pmukit_not_counted, pmukit_unsupported, pmukit_simulated
  end enum

  !> An event's or a metric's result. What could not be counted is NaN, and never 0.
  type :: pmukit_measurement
    character(:), allocatable :: name
    logical :: has_value
    real(c_double) :: value             !< In `unit`.
    integer(c_int64_t) :: count         !< An event's, in full; -1 if there is none.
    character(:), allocatable :: unit
    integer(c_int) :: status
    real(c_double) :: coverage          !< The share of the time that was counted.
    character(:), allocatable :: reason !< Why it is an estimate, or has no value.
    ! In a report of regions.
    character(:), allocatable :: region !< Its path, such as "solve/kernel".
    integer(c_int64_t) :: calls
    integer :: threads
    integer :: thread                   !< In a report for each thread, the kernel's id; otherwise 0.
    real(c_double) :: seconds
    real(c_double) :: min, mean, max, imbalance !< Over the threads; NaN unless there are several.
  end type

  !> A plain value, which needs no closing.
  type :: pmukit_report
    type(pmukit_measurement), allocatable :: rows(:)
    character(:), allocatable :: text  !< A table for people, ending in a newline.
    character(:), allocatable :: notes !< What else a reader must know, one note a line.
  contains
    procedure :: find => report_find
    procedure :: value => report_value
  end type

  type :: pmukit_counters
    private
    type(c_ptr) :: handle = c_null_ptr
  contains
    procedure, non_overridable :: open => counters_open
    procedure, non_overridable :: start => counters_start
    procedure, non_overridable :: stop => counters_stop
    procedure, non_overridable :: reset => counters_reset
    procedure, non_overridable :: report => counters_report
    procedure, non_overridable :: close => counters_close
  end type

  type :: pmukit_regions
    private
    type(c_ptr) :: handle = c_null_ptr
  contains
    procedure, non_overridable :: open => regions_open
    procedure, non_overridable :: enter => regions_enter
    procedure, non_overridable :: leave => regions_leave
    procedure, non_overridable :: report => regions_report
    procedure, non_overridable :: close => regions_close
  end type

  ! The functions of pmukit.h. Each is spelled out: declared with procedure(...), gfortran 12 forgets `value` after the
  ! first call.
  interface
    subroutine pmukit_phase_begin() bind(c)
    end subroutine
    subroutine pmukit_phase_end() bind(c)
    end subroutine
    subroutine c_region_begin(name) bind(c, name="pmukit_region_begin")
      import; character(kind=c_char), intent(in) :: name(*)
    end subroutine
    subroutine c_region_end(name) bind(c, name="pmukit_region_end")
      import; character(kind=c_char), intent(in) :: name(*)
    end subroutine

    type(c_ptr) function pmukit_options_new() bind(c)
      import
    end function
    integer(c_int) function pmukit_options_set(handle, key, value, error) bind(c)
      import
      type(c_ptr), value :: handle
      character(kind=c_char), intent(in) :: key(*), value(*)
      type(c_ptr), intent(out) :: error
    end function
    type(c_ptr) function pmukit_counters_open(names, options, error) bind(c)
      import
      character(kind=c_char), intent(in) :: names(*)
      type(c_ptr), value :: options
      type(c_ptr), intent(out) :: error
    end function
    type(c_ptr) function pmukit_regions_open(names, options, error) bind(c)
      import
      character(kind=c_char), intent(in) :: names(*)
      type(c_ptr), value :: options
      type(c_ptr), intent(out) :: error
    end function

    subroutine pmukit_counters_start(handle) bind(c)
      import; type(c_ptr), value :: handle
    end subroutine
    subroutine pmukit_counters_stop(handle) bind(c)
      import; type(c_ptr), value :: handle
    end subroutine
    subroutine pmukit_counters_reset(handle) bind(c)
      import; type(c_ptr), value :: handle
    end subroutine
    subroutine pmukit_counters_close(handle) bind(c)
      import; type(c_ptr), value :: handle
    end subroutine
    subroutine pmukit_regions_close(handle) bind(c)
      import; type(c_ptr), value :: handle
    end subroutine
    subroutine pmukit_report_free(handle) bind(c)
      import; type(c_ptr), value :: handle
    end subroutine
    subroutine pmukit_options_free(handle) bind(c)
      import; type(c_ptr), value :: handle
    end subroutine
    subroutine pmukit_error_free(handle) bind(c)
      import; type(c_ptr), value :: handle
    end subroutine
    integer(c_int) function pmukit_regions_enter(handle, name) bind(c)
      import; type(c_ptr), value :: handle; character(kind=c_char), intent(in) :: name(*)
    end function
    integer(c_int) function pmukit_regions_leave(handle) bind(c)
      import; type(c_ptr), value :: handle
    end function

    type(c_ptr) function pmukit_counters_report(handle, error) bind(c)
      import; type(c_ptr), value :: handle; type(c_ptr), intent(out) :: error
    end function
    type(c_ptr) function pmukit_regions_report(handle, error) bind(c)
      import; type(c_ptr), value :: handle; type(c_ptr), intent(out) :: error
    end function
    type(c_ptr) function pmukit_regions_report_per_thread(handle, error) bind(c)
      import; type(c_ptr), value :: handle; type(c_ptr), intent(out) :: error
    end function
    type(c_ptr) function pmukit_report_text(handle) bind(c)
      import; type(c_ptr), value :: handle
    end function
    type(c_ptr) function pmukit_report_notes(handle) bind(c)
      import; type(c_ptr), value :: handle
    end function
    type(c_ptr) function pmukit_error_message(handle) bind(c)
      import; type(c_ptr), value :: handle
    end function
    integer(c_size_t) function pmukit_report_size(handle) bind(c)
      import; type(c_ptr), value :: handle
    end function
    integer(c_size_t) function strlen(handle) bind(c)
      import; type(c_ptr), value :: handle
    end function

    type(c_ptr) function pmukit_report_name(handle, row) bind(c)
      import; type(c_ptr), value :: handle; integer(c_size_t), value :: row
    end function
    type(c_ptr) function pmukit_report_unit(handle, row) bind(c)
      import; type(c_ptr), value :: handle; integer(c_size_t), value :: row
    end function
    type(c_ptr) function pmukit_report_reason(handle, row) bind(c)
      import; type(c_ptr), value :: handle; integer(c_size_t), value :: row
    end function
    type(c_ptr) function pmukit_report_region(handle, row) bind(c)
      import; type(c_ptr), value :: handle; integer(c_size_t), value :: row
    end function
    real(c_double) function pmukit_report_value(handle, row) bind(c)
      import; type(c_ptr), value :: handle; integer(c_size_t), value :: row
    end function
    real(c_double) function pmukit_report_coverage(handle, row) bind(c)
      import; type(c_ptr), value :: handle; integer(c_size_t), value :: row
    end function
    real(c_double) function pmukit_report_seconds(handle, row) bind(c)
      import; type(c_ptr), value :: handle; integer(c_size_t), value :: row
    end function
    real(c_double) function pmukit_report_min(handle, row) bind(c)
      import; type(c_ptr), value :: handle; integer(c_size_t), value :: row
    end function
    real(c_double) function pmukit_report_mean(handle, row) bind(c)
      import; type(c_ptr), value :: handle; integer(c_size_t), value :: row
    end function
    real(c_double) function pmukit_report_max(handle, row) bind(c)
      import; type(c_ptr), value :: handle; integer(c_size_t), value :: row
    end function
    real(c_double) function pmukit_report_imbalance(handle, row) bind(c)
      import; type(c_ptr), value :: handle; integer(c_size_t), value :: row
    end function
    integer(c_int) function pmukit_report_status(handle, row) bind(c)
      import; type(c_ptr), value :: handle; integer(c_size_t), value :: row
    end function
    integer(c_int) function pmukit_report_thread(handle, row) bind(c)
      import; type(c_ptr), value :: handle; integer(c_size_t), value :: row
    end function
    integer(c_int64_t) function pmukit_report_calls(handle, row) bind(c)
      import; type(c_ptr), value :: handle; integer(c_size_t), value :: row
    end function
    integer(c_size_t) function pmukit_report_threads(handle, row) bind(c)
      import; type(c_ptr), value :: handle; integer(c_size_t), value :: row
    end function
    integer(c_int) function pmukit_report_count(handle, row, count) bind(c)
      import; type(c_ptr), value :: handle; integer(c_size_t), value :: row; integer(c_int64_t), intent(inout) :: count
    end function
  end interface

contains

  ! No function here returns text, since gfortran keeps the length of such a result in static memory, which threads
  ! would share. Procedures are recursive so that their variables are each thread's own without OpenMP's flags.

  !> Marks a region for `pmukit stat`, which chooses the events and shows the counts. Without it, nothing happens.
  recursive subroutine pmukit_region_begin(name)
    character(*), intent(in) :: name
    call c_region_begin(name(:len_trim(name))//c_null_char)
  end subroutine

  !> Ends the calling thread's innermost region of that name.
  recursive subroutine pmukit_region_end(name)
    character(*), intent(in) :: name
    call c_region_end(name(:len_trim(name))//c_null_char)
  end subroutine

  !> `names` has events, {groups} and metrics, with commas between them. As with `allocate`, a failure stops the
  !> program unless `stat` is given, which is then not 0.
  recursive subroutine counters_open(self, names, metrics, scope, cpu, catalog, dialect, stat, errmsg)
    class(pmukit_counters), intent(inout) :: self
    character(*), intent(in) :: names
    character(*), intent(in), optional :: metrics, scope, cpu, catalog, dialect
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call self%close()
    call open_handle(self%handle, pmukit_counters_open, names, metrics, scope, cpu, catalog, dialect, stat, errmsg)
  end subroutine

  recursive subroutine counters_start(self)
    class(pmukit_counters), intent(in) :: self
    call pmukit_counters_start(self%handle)
  end subroutine

  recursive subroutine counters_stop(self)
    class(pmukit_counters), intent(in) :: self
    call pmukit_counters_stop(self%handle)
  end subroutine

  recursive subroutine counters_reset(self)
    class(pmukit_counters), intent(in) :: self
    call pmukit_counters_reset(self%handle)
  end subroutine

  recursive function counters_report(self) result(report)
    class(pmukit_counters), intent(in) :: self
    type(pmukit_report) :: report
    call take_report(report, pmukit_counters_report, self%handle)
  end function

  recursive subroutine counters_close(self)
    class(pmukit_counters), intent(inout) :: self
    call pmukit_counters_close(self%handle)
    self%handle = c_null_ptr
  end subroutine

  !> As for counters. Open them outside any parallel region, and share them among the threads.
  recursive subroutine regions_open(self, names, metrics, cpu, catalog, dialect, stat, errmsg)
    class(pmukit_regions), intent(inout) :: self
    character(*), intent(in) :: names
    character(*), intent(in), optional :: metrics, cpu, catalog, dialect
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call self%close()
    call open_handle(self%handle, pmukit_regions_open, names, metrics, "thread", cpu, catalog, dialect, stat, errmsg)
  end subroutine

  recursive subroutine regions_enter(self, name)
    class(pmukit_regions), intent(in) :: self
    character(*), intent(in) :: name
    integer(c_int) :: ignored
    ignored = pmukit_regions_enter(self%handle, name(:len_trim(name))//c_null_char)
  end subroutine

  !> Leaves the calling thread's innermost region. `stat` is not 0 if it is in none.
  recursive subroutine regions_leave(self, stat)
    class(pmukit_regions), intent(in) :: self
    integer, intent(out), optional :: stat
    integer(c_int) :: status
    status = pmukit_regions_leave(self%handle)
    if (present(stat)) stat = -status
  end subroutine

  !> A row for each measurement of each region; with `per_thread`, of each region on each thread.
  recursive function regions_report(self, per_thread) result(report)
    class(pmukit_regions), intent(in) :: self
    logical, intent(in), optional :: per_thread
    type(pmukit_report) :: report
    if (present(per_thread)) then
      if (per_thread) then
        call take_report(report, pmukit_regions_report_per_thread, self%handle)
        return
      end if
    end if
    call take_report(report, pmukit_regions_report, self%handle)
  end function

  recursive subroutine regions_close(self)
    class(pmukit_regions), intent(inout) :: self
    call pmukit_regions_close(self%handle)
    self%handle = c_null_ptr
  end subroutine

  !> The row of that name, in any letter case, and of that region and thread. If there is none, it has no value.
  recursive function report_find(self, name, region, thread) result(found)
    class(pmukit_report), intent(in) :: self
    character(*), intent(in) :: name
    character(*), intent(in), optional :: region
    integer, intent(in), optional :: thread
    type(pmukit_measurement) :: found
    character(:), allocatable :: path
    integer :: id, i
    path = ""
    if (present(region)) path = region
    id = 0
    if (present(thread)) id = thread
    if (allocated(self%rows)) then
      do i = 1, size(self%rows)
        if (self%rows(i)%region /= path .or. self%rows(i)%thread /= id) cycle
        if (.not. same_name(self%rows(i)%name, name)) cycle
        found = self%rows(i)
        return
      end do
    end if
    call take_row(found, c_null_ptr, 0_c_size_t)
    found%name = trim(name)
    found%reason = "the report has no such row"
  end function

  !> That row's value, or NaN.
  recursive real(c_double) function report_value(self, name, region, thread)
    class(pmukit_report), intent(in) :: self
    character(*), intent(in) :: name
    character(*), intent(in), optional :: region
    integer, intent(in), optional :: thread
    type(pmukit_measurement) :: found
    found = self%find(name, region, thread)
    report_value = found%value
  end function

  pure logical function same_name(a, b)
    character(*), intent(in) :: a, b
    integer :: i
    same_name = len_trim(a) == len_trim(b)
    if (same_name) same_name = all([(lower(a(i:i)) == lower(b(i:i)), i = 1, len_trim(a))])
  end function

  pure integer function lower(letter)
    character, intent(in) :: letter
    lower = iachar(letter)
    if (lge(letter, "A") .and. lle(letter, "Z")) lower = lower - iachar("A") + iachar("a")
  end function

  recursive subroutine open_handle(handle, open, names, metrics, scope, cpu, catalog, dialect, stat, errmsg)
    type(c_ptr), intent(out) :: handle
    procedure(pmukit_counters_open) :: open
    character(*), intent(in) :: names
    character(*), intent(in), optional :: metrics, scope, cpu, catalog, dialect
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_ptr) :: options, error
    character(:), allocatable :: message
    handle = c_null_ptr
    error = c_null_ptr
    options = pmukit_options_new()
    call set_option(options, "metric", metrics, error)
    call set_option(options, "scope", scope, error)
    call set_option(options, "cpu", cpu, error)
    call set_option(options, "catalog", catalog, error)
    call set_option(options, "dialect", dialect, error)
    if (.not. c_associated(error)) handle = open(trim(names)//c_null_char, options, error)
    call pmukit_options_free(options)
    if (present(stat)) stat = merge(0, 1, c_associated(handle))
    if (c_associated(handle)) return

    call take_text(message, pmukit_error_message(error))
    call pmukit_error_free(error)
    if (present(errmsg)) errmsg = message
    if (present(stat)) return
    write (error_unit, "(2a)") "pmukit: ", message
    error stop 1
  end subroutine

  !> Does nothing after an error.
  recursive subroutine set_option(options, key, value, error)
    type(c_ptr), intent(in) :: options
    character(*), intent(in) :: key
    character(*), intent(in), optional :: value
    type(c_ptr), intent(inout) :: error
    integer(c_int) :: ignored
    if (.not. present(value) .or. c_associated(error)) return
    ignored = pmukit_options_set(options, key//c_null_char, trim(value)//c_null_char, error)
  end subroutine

  recursive subroutine take_report(report, make, source)
    type(pmukit_report), intent(out) :: report
    procedure(pmukit_counters_report) :: make
    type(c_ptr), intent(in) :: source
    type(c_ptr) :: made, error
    integer(c_size_t) :: row
    made = make(source, error)
    allocate (report%rows(pmukit_report_size(made)))
    do row = 1, size(report%rows, kind=c_size_t)
      call take_row(report%rows(row), made, row - 1)
    end do
    call take_text(report%text, pmukit_report_text(made))
    call take_text(report%notes, pmukit_report_notes(made))
    if (c_associated(error)) then
      call take_text(report%notes, pmukit_error_message(error))
      if (.not. c_associated(source)) report%notes = "it is not open"
      report%text = "note: "//report%notes//new_line("a")
    end if
    call pmukit_error_free(error)
    call pmukit_report_free(made)
  end subroutine

  recursive subroutine take_row(out, report, row)
    type(pmukit_measurement), intent(out) :: out
    type(c_ptr), intent(in) :: report
    integer(c_size_t), intent(in) :: row
    integer(c_int64_t), parameter :: exponent_bits = shiftl(2047_c_int64_t, 52)
    call take_text(out%name, pmukit_report_name(report, row))
    call take_text(out%unit, pmukit_report_unit(report, row))
    call take_text(out%reason, pmukit_report_reason(report, row))
    call take_text(out%region, pmukit_report_region(report, row))
    out%value = pmukit_report_value(report, row)
    ! By its bits, since -Ofast folds any other test for NaN away.
    out%has_value = iand(transfer(out%value, exponent_bits), exponent_bits) /= exponent_bits
    if (pmukit_report_count(report, row, out%count) /= 0) out%count = -1
    out%status = pmukit_report_status(report, row)
    out%coverage = pmukit_report_coverage(report, row)
    out%calls = pmukit_report_calls(report, row)
    out%threads = int(pmukit_report_threads(report, row))
    out%thread = pmukit_report_thread(report, row)
    out%seconds = pmukit_report_seconds(report, row)
    out%min = pmukit_report_min(report, row)
    out%mean = pmukit_report_mean(report, row)
    out%max = pmukit_report_max(report, row)
    out%imbalance = pmukit_report_imbalance(report, row)
  end subroutine

  !> Copies a C string. NULL gives no text.
  recursive subroutine take_text(text, string)
    character(:), allocatable, intent(out) :: text
    type(c_ptr), intent(in) :: string
    character(kind=c_char), pointer :: letters(:)
    integer :: i
    if (.not. c_associated(string)) then
      text = ""
      return
    end if
    call c_f_pointer(string, letters, [strlen(string)])
    allocate (character(size(letters)) :: text)
    do i = 1, size(letters)
      text(i:i) = letters(i)
    end do
  end subroutine

end module
