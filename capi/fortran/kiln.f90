! Kiln for Fortran 2018: all of kiln.h, which states what each call does. docs/fortran.md is the manual.
!
! Counts and offsets are in elements, and are integers of 32 or 64 bits; an offset is the number of elements to skip.
! Positions and streams count from 1. Without stat, a failure stops the program, as one of allocate does.
module kiln
  use, intrinsic :: iso_c_binding
  implicit none
  private

  public :: kiln_message, kiln_open, kiln_device_count, kiln_local_rank, kiln_describe, kiln_prefer_l1, kiln_context
  public :: kiln_close, kiln_shutdown, kiln_set_stream, kiln_get_stream, kiln_stream_handle, kiln_wait
  public :: kiln_build, kiln_program_log, kiln_release_program, kiln_get_kernel, kiln_adopt_kernel, kiln_release_kernel
  public :: kiln_describe_kernel, kiln_occupancy, kiln_alloc, kiln_view, kiln_adopt_buffer, kiln_get_variable, kiln_free
  public :: kiln_describe_buffer, kiln_pointer, kiln_alloc_host, kiln_free_host, kiln_upload, kiln_download, kiln_copy
  public :: kiln_zero, kiln_arg, kiln_arg_value, kiln_launch, kiln_launch_for

  integer, parameter, public :: KILN_OK = 0, KILN_FAILED = 1, KILN_BAD_HANDLE = 2, KILN_ABSENT = 3, KILN_OUT_OF_MEMORY = 4
  integer, parameter, public :: KILN_COMPILE_FAILED = 5, KILN_CHECK_FAILED = 6, KILN_POISONED = 7, KILN_FORKED = 8
  integer, parameter, public :: KILN_STREAMS = 32, KILN_CURRENT_STREAM = -1, KILN_ALL_STREAMS = -2
  integer, parameter, public :: KILN_BYTES = 0, KILN_INT8 = 1, KILN_INT16 = 2, KILN_INT32 = 3, KILN_INT64 = 4
  integer, parameter, public :: KILN_UINT8 = 5, KILN_UINT16 = 6, KILN_UINT32 = 7, KILN_UINT64 = 8
  integer, parameter, public :: KILN_FLOAT16 = 9, KILN_BFLOAT16 = 10, KILN_FLOAT32 = 11, KILN_FLOAT64 = 12
  integer, parameter, public :: KILN_COMPLEX64 = 13, KILN_COMPLEX128 = 14, KILN_BOOL = 15
  ! Optional arguments stand for these of the header.
  integer(c_int), parameter :: LOCAL_RANK = -1, FLAG_UNINITIALIZED = 1, FLAG_OUTSIDE_POOL = 2, MODE_BLOCKING = 0, MODE_ASYNC = 1

  integer, parameter :: widths(KILN_BYTES:KILN_BOOL) = [1, 1, 2, 4, 8, 1, 2, 4, 8, 2, 2, 4, 8, 8, 16, 1]
  character(*), parameter :: type_names(KILN_BYTES:KILN_BOOL) = [character(10) :: 'bytes', 'int8', 'int16', 'int32', 'int64', &
    'uint8', 'uint16', 'uint32', 'uint64', 'float16', 'bfloat16', 'float32', 'float64', 'complex64', 'complex128', 'bool']
  integer, parameter :: UP = 1, DOWN = 2

  ! The handles are those of C, so the parts of a program in both languages can share them.
  type, bind(c), public :: kiln_device
    integer(c_int64_t) :: id = 0
  end type
  type, bind(c), public :: kiln_program
    integer(c_int64_t) :: id = 0
  end type
  type, bind(c), public :: kiln_kernel
    integer(c_int64_t) :: id = 0
  end type
  type, bind(c), public :: kiln_buffer
    integer(c_int64_t) :: id = 0
  end type

  type, public :: kiln_device_info
    character(:), allocatable :: name, model, capability, driver_version
    integer(c_int64_t) :: memory = 0, free_memory = 0, shared_memory = 0, max_block(3) = 0, max_grid(3) = 0
    integer :: number = 0, multiprocessors = 0, max_threads = 0, warp_size = 0
    logical :: is_gpu = .false.
  end type
  type, bind(c) :: c_device_info
    character(kind=c_char) :: name(32), model(256), capability(32), driver_version(32)
    integer(c_int64_t) :: memory, free_memory, shared_memory, max_block(3), max_grid(3)
    integer(c_int32_t) :: number, is_gpu, multiprocessors, max_threads, warp_size
  end type
  type, bind(c), public :: kiln_kernel_info
    integer(c_int32_t) :: parameters, max_threads, registers, local_memory
    integer(c_int32_t) :: static_shared, max_dynamic_shared, constant_memory, ptx_version, binary_version
  end type
  type, bind(c), public :: kiln_occupancy_info
    integer(c_int32_t) :: threads, blocks
    integer(c_int64_t) :: grid
    real(c_double) :: fraction
  end type

  ! A range of a buffer, in bytes, and the type of its elements.
  type :: part
    integer :: type = KILN_BYTES
    integer(c_int64_t) :: offset = 0, size = 0
  end type

  ! The sizes of a grid or a block. It has -1 axes if it is absent, and 0 if it is neither a scalar nor a list.
  type :: extent
    integer(c_int64_t) :: n(3) = 1
    integer :: axes = -1
  end type

  ! Pinned arrays of no elements point here, since c_f_pointer needs an address.
  complex(c_double_complex), target :: nothing

  interface kiln_upload
    module procedure upload_int8, upload_int16, upload_int32, upload_int64, upload_bool
    module procedure upload_float32, upload_float64, upload_complex64, upload_complex128
    module procedure upload_address
  end interface
  interface kiln_download
    module procedure download_int8, download_int16, download_int32, download_int64, download_bool
    module procedure download_float32, download_float64, download_complex64, download_complex128
    module procedure download_address
  end interface
  interface kiln_alloc_host
    module procedure alloc_host_int8, alloc_host_int16, alloc_host_int32, alloc_host_int64, alloc_host_bool
    module procedure alloc_host_float32, alloc_host_float64, alloc_host_complex64, alloc_host_complex128
    module procedure alloc_host_address
  end interface
  interface kiln_launch
    module procedure launch_32_32, launch_32_64, launch_64_32, launch_64_64
  end interface
  interface kiln_launch_for
    module procedure launch_for_32_32, launch_for_32_64, launch_for_64_32, launch_for_64_64
  end interface
  interface kiln_arg
    module procedure arg_buffer, arg_int32, arg_int64, arg_float32, arg_float64, arg_complex64, arg_complex128
    module procedure arg_logical, arg_address
  end interface

  interface
    pure integer(c_size_t) function c_strlen(text) bind(c, name='strlen')
      import
      type(c_ptr), value :: text
    end function
    pure type(c_ptr) function c_message() bind(c, name='kiln_message')
      import
    end function
    integer(c_int) function c_set_message(text) bind(c, name='kiln_set_message')
      import
      character(kind=c_char), intent(in) :: text(*)
    end function
    integer(c_int) function c_open(kind, number, rank, device) bind(c, name='kiln_open')
      import
      character(kind=c_char), intent(in) :: kind(*)
      integer(c_int), value :: number, rank
      type(kiln_device), intent(out) :: device
    end function
    integer(c_int) function c_device_count(kind, count) bind(c, name='kiln_device_count')
      import
      character(kind=c_char), intent(in) :: kind(*)
      integer(c_int), intent(out) :: count
    end function
    integer(c_int) function c_local_rank(rank) bind(c, name='kiln_local_rank')
      import
      integer(c_int), intent(out) :: rank
    end function
    integer(c_int) function c_describe(device, info) bind(c, name='kiln_describe')
      import
      type(kiln_device), value :: device
      type(c_device_info), intent(out) :: info
    end function
    integer(c_int) function c_prefer_l1(device) bind(c, name='kiln_prefer_l1')
      import
      type(kiln_device), value :: device
    end function
    integer(c_int) function c_context(device, context) bind(c, name='kiln_context')
      import
      type(kiln_device), value :: device
      type(c_ptr), intent(out) :: context
    end function
    integer(c_int) function c_close(device) bind(c, name='kiln_close')
      import
      type(kiln_device), value :: device
    end function
    integer(c_int) function c_shutdown() bind(c, name='kiln_shutdown')
      import
    end function
    integer(c_int) function c_set_stream(stream) bind(c, name='kiln_set_stream')
      import
      integer(c_int), value :: stream
    end function
    integer(c_int) function c_get_stream(stream) bind(c, name='kiln_get_stream')
      import
      integer(c_int), intent(out) :: stream
    end function
    integer(c_int) function c_stream_handle(device, stream, handle) bind(c, name='kiln_stream_handle')
      import
      type(kiln_device), value :: device
      integer(c_int), value :: stream
      type(c_ptr), intent(out) :: handle
    end function
    integer(c_int) function c_wait(device, stream) bind(c, name='kiln_wait')
      import
      type(kiln_device), value :: device
      integer(c_int), value :: stream
    end function
    integer(c_int) function c_build(device, path, flags, program) bind(c, name='kiln_build')
      import
      type(kiln_device), value :: device
      character(kind=c_char), intent(in) :: path(*), flags(*)
      type(kiln_program), intent(out) :: program
    end function
    integer(c_int) function c_program_log(program, log) bind(c, name='kiln_program_log')
      import
      type(kiln_program), value :: program
      type(c_ptr), intent(out) :: log
    end function
    integer(c_int) function c_release_program(program) bind(c, name='kiln_release_program')
      import
      type(kiln_program), value :: program
    end function
    integer(c_int) function c_get_kernel(program, name, kernel) bind(c, name='kiln_get_kernel')
      import
      type(kiln_program), value :: program
      character(kind=c_char), intent(in) :: name(*)
      type(kiln_kernel), intent(out) :: kernel
    end function
    integer(c_int) function c_adopt_kernel(device, function, symbol, kernel) bind(c, name='kiln_adopt_kernel')
      import
      type(kiln_device), value :: device
      type(c_ptr), value :: function
      character(kind=c_char), intent(in) :: symbol(*)
      type(kiln_kernel), intent(out) :: kernel
    end function
    integer(c_int) function c_release_kernel(kernel) bind(c, name='kiln_release_kernel')
      import
      type(kiln_kernel), value :: kernel
    end function
    integer(c_int) function c_describe_kernel(kernel, info) bind(c, name='kiln_describe_kernel')
      import
      type(kiln_kernel), value :: kernel
      type(kiln_kernel_info), intent(out) :: info
    end function
    integer(c_int) function c_occupancy(kernel, threads, shared, info) bind(c, name='kiln_occupancy')
      import
      type(kiln_kernel), value :: kernel
      integer(c_int), value :: threads
      integer(c_int64_t), value :: shared
      type(kiln_occupancy_info), intent(out) :: info
    end function
    integer(c_int) function c_alloc(device, type, size, flags, buffer) bind(c, name='kiln_alloc')
      import
      type(kiln_device), value :: device
      integer(c_int), value :: type, flags
      integer(c_int64_t), value :: size
      type(kiln_buffer), intent(out) :: buffer
    end function
    integer(c_int) function c_view(buffer, type, offset, size, view) bind(c, name='kiln_view')
      import
      type(kiln_buffer), value :: buffer
      integer(c_int), value :: type
      integer(c_int64_t), value :: offset, size
      type(kiln_buffer), intent(out) :: view
    end function
    integer(c_int) function c_adopt_buffer(device, pointer, type, size, buffer) bind(c, name='kiln_adopt_buffer')
      import
      type(kiln_device), value :: device
      type(c_ptr), value :: pointer
      integer(c_int), value :: type
      integer(c_int64_t), value :: size
      type(kiln_buffer), intent(out) :: buffer
    end function
    integer(c_int) function c_get_variable(program, name, type, view) bind(c, name='kiln_get_variable')
      import
      type(kiln_program), value :: program
      character(kind=c_char), intent(in) :: name(*)
      integer(c_int), value :: type
      type(kiln_buffer), intent(out) :: view
    end function
    integer(c_int) function c_free(buffer) bind(c, name='kiln_free')
      import
      type(kiln_buffer), value :: buffer
    end function
    integer(c_int) function c_describe_buffer(buffer, type, size) bind(c, name='kiln_describe_buffer')
      import
      type(kiln_buffer), value :: buffer
      integer(c_int), intent(out) :: type
      integer(c_int64_t), intent(out) :: size
    end function
    integer(c_int) function c_pointer(buffer, pointer) bind(c, name='kiln_pointer')
      import
      type(kiln_buffer), value :: buffer
      type(c_ptr), intent(out) :: pointer
    end function
    integer(c_int) function c_alloc_host(device, size, host) bind(c, name='kiln_alloc_host')
      import
      type(kiln_device), value :: device
      integer(c_int64_t), value :: size
      type(c_ptr), intent(out) :: host
    end function
    integer(c_int) function c_free_host(device, host) bind(c, name='kiln_free_host')
      import
      type(kiln_device), value :: device
      type(c_ptr), value :: host
    end function
    integer(c_int) function c_upload(to, offset, from, size, mode) bind(c, name='kiln_upload')
      import
      type(kiln_buffer), value :: to
      integer(c_int64_t), value :: offset, size
      type(c_ptr), value :: from
      integer(c_int), value :: mode
    end function
    integer(c_int) function c_download(to, from, offset, size, mode) bind(c, name='kiln_download')
      import
      type(c_ptr), value :: to
      type(kiln_buffer), value :: from
      integer(c_int64_t), value :: offset, size
      integer(c_int), value :: mode
    end function
    integer(c_int) function c_copy(to, to_offset, from, from_offset, size) bind(c, name='kiln_copy')
      import
      type(kiln_buffer), value :: to, from
      integer(c_int64_t), value :: to_offset, from_offset, size
    end function
    integer(c_int) function c_zero(buffer, offset, size) bind(c, name='kiln_zero')
      import
      type(kiln_buffer), value :: buffer
      integer(c_int64_t), value :: offset, size
    end function
    integer(c_int) function c_arg_buffer(kernel, position, buffer) bind(c, name='kiln_arg_buffer')
      import
      type(kiln_kernel), value :: kernel
      integer(c_int), value :: position
      type(kiln_buffer), value :: buffer
    end function
    integer(c_int) function c_arg_int(kernel, position, value) bind(c, name='kiln_arg_int')
      import
      type(kiln_kernel), value :: kernel
      integer(c_int), value :: position
      integer(c_int64_t), value :: value
    end function
    integer(c_int) function c_arg_real(kernel, position, value) bind(c, name='kiln_arg_real')
      import
      type(kiln_kernel), value :: kernel
      integer(c_int), value :: position
      real(c_double), value :: value
    end function
    integer(c_int) function c_arg_complex(kernel, position, real, imaginary) bind(c, name='kiln_arg_complex')
      import
      type(kiln_kernel), value :: kernel
      integer(c_int), value :: position
      real(c_double), value :: real, imaginary
    end function
    integer(c_int) function c_arg_value(kernel, position, value, size) bind(c, name='kiln_arg_value')
      import
      type(kiln_kernel), value :: kernel
      integer(c_int), value :: position
      type(c_ptr), value :: value
      integer(c_size_t), value :: size
    end function
    integer(c_int) function c_launch(kernel, grid, block, shared) bind(c, name='kiln_launch')
      import
      type(kiln_kernel), value :: kernel
      integer(c_int64_t), intent(in) :: grid(3), block(3)
      integer(c_int64_t), value :: shared
    end function
    integer(c_int) function c_launch_for(kernel, threads, block, shared) bind(c, name='kiln_launch_for')
      import
      type(kiln_kernel), value :: kernel
      integer(c_int64_t), intent(in) :: threads(3)
      integer(c_int64_t), intent(in), optional :: block(3)
      integer(c_int64_t), value :: shared
    end function
  end interface

contains

  ! ---- Strings ----
  ! No result has a deferred length, which gfortran keeps in a variable that all threads share.

  function from_c(address) result(text)
    type(c_ptr), intent(in) :: address
    character(c_strlen(address)) :: text
    character(kind=c_char), pointer :: letters(:)
    call c_f_pointer(address, letters, [len(text)])
    text = transfer(letters, text)
  end function

  ! An absent string is empty.
  subroutine to_c(text, letters)
    character(*), intent(in), optional :: text
    character(:, c_char), allocatable, intent(out) :: letters
    letters = c_null_char
    if (present(text)) letters = trim(text)//c_null_char
  end subroutine

  function decimal(n)
    integer(c_int64_t), intent(in) :: n
    character(20) :: decimal
    write (decimal, '(i0)') n
  end function

  ! ---- Failures ----

  ! Tells of the calling thread's last failure, whole, where errmsg may be too short for a compiler's log.
  function kiln_message() result(text)
    character(c_strlen(c_message())) :: text
    text = from_c(c_message())
  end function

  integer(c_int) function refuse(text)
    character(*), intent(in) :: text
    refuse = c_set_message('kiln: '//text//c_null_char)
  end function

  subroutine finish(status, stat, errmsg)
    integer(c_int), intent(in) :: status
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    character(:), allocatable :: message
    if (present(stat)) stat = status
    if (status == KILN_OK) return
    message = kiln_message()
    if (.not. present(stat)) error stop message
    if (present(errmsg)) errmsg = message
  end subroutine

  ! Is finish for the calls whose messages may name a position, which C counts from 0.
  subroutine finish_positional(status, stat, errmsg)
    integer(c_int), intent(in) :: status
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    if (status == KILN_FAILED .or. status == KILN_BAD_HANDLE) then
      call add_one_after('parameter ')
      call add_one_after('argument ')
      call add_one_after('counting from ')
    end if
    if (status /= KILN_OK .or. present(stat)) call finish(status, stat, errmsg)
  end subroutine

  subroutine add_one_after(words)
    character(*), intent(in) :: words
    character(:), allocatable :: message
    integer(c_int64_t) :: n
    integer :: first, next, failed
    message = kiln_message()
    first = index(message, words) + len(words)
    if (first == len(words)) return
    next = first + verify(message(first:)//' ', '-0123456789') - 1
    read (message(first:next - 1), *, iostat=failed) n
    if (failed == 0) failed = c_set_message(message(:first - 1)//trim(decimal(n + 1))//message(next:)//c_null_char)
  end subroutine

  ! ---- Numbers ----
  ! Those that take a status do nothing if it is already a failure.

  logical function chosen(option)
    logical, intent(in), optional :: option
    chosen = .false.
    if (present(option)) chosen = option
  end function

  ! Too large a number stays too large.
  integer(c_int) function narrow(n, default)
    integer, intent(in), optional :: n
    integer(c_int), intent(in), optional :: default
    integer, parameter :: most = huge(0_c_int)
    if (present(n)) then
      narrow = int(max(-most, min(n, most)), c_int)
    else
      narrow = default
    end if
  end function

  integer(c_int) function from_zero(position)
    integer, intent(in) :: position
    from_zero = narrow(position) - 1_c_int
  end function

  ! Leaves n alone if the value is absent.
  subroutine get_count(value, name, n, status)
    class(*), intent(in), optional :: value
    character(*), intent(in) :: name
    integer(c_int64_t), intent(inout) :: n
    integer(c_int), intent(inout) :: status
    if (status /= KILN_OK .or. .not. present(value)) return
    select type (value)
    type is (integer(c_int32_t))
      n = value
    type is (integer(c_int64_t))
      n = value
    class default
      status = refuse(name//' is not an integer of 32 or 64 bits')
      return
    end select
    if (n < 0) status = refuse(name//' is negative: '//trim(decimal(n)))
  end subroutine

  ! Gives the size of a count of elements, and leaves it alone if that is absent.
  subroutine get_size(count, name, type, bytes, status)
    class(*), intent(in), optional :: count
    character(*), intent(in) :: name
    integer, intent(in) :: type
    integer(c_int64_t), intent(inout) :: bytes
    integer(c_int), intent(inout) :: status
    if (status /= KILN_OK .or. .not. present(count)) return
    call get_count(count, name, bytes, status)
    if (status /= KILN_OK) then
      return
    else if (type < KILN_BYTES .or. type > KILN_BOOL) then
      status = refuse(trim(decimal(int(type, c_int64_t)))//' is not a type, such as KILN_FLOAT64')
    else if (bytes > huge(bytes)/widths(type)) then
      status = refuse(name//' is too large: '//trim(decimal(bytes)))
    else
      bytes = bytes*widths(type)
    end if
  end subroutine

  type(extent) function extent_32(values) result(e)
    integer(c_int32_t), intent(in), optional :: values(..)
    if (.not. present(values)) return
    e%axes = 0
    select rank (values)
    rank (0)
      e%axes = 1
      e%n(1) = values
    rank (1)
      e%axes = size(values)
      if (e%axes <= 3) e%n(:e%axes) = values
    end select
  end function

  type(extent) function extent_64(values) result(e)
    integer(c_int64_t), intent(in), optional :: values(..)
    if (.not. present(values)) return
    e%axes = 0
    select rank (values)
    rank (0)
      e%axes = 1
      e%n(1) = values
    rank (1)
      e%axes = size(values)
      if (e%axes <= 3) e%n(:e%axes) = values
    end select
  end function

  ! ---- Devices ----

  ! Without a rank, it takes the process's own within its node.
  subroutine kiln_open(device, kind, number, rank, stat, errmsg)
    type(kiln_device), intent(out) :: device
    character(*), intent(in), optional :: kind
    integer, intent(in), optional :: number, rank
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    character(:, c_char), allocatable :: letters
    call to_c(kind, letters)
    call finish(c_open(letters, narrow(number, 0_c_int), narrow(rank, LOCAL_RANK), device), stat, errmsg)
  end subroutine

  subroutine kiln_device_count(count, kind, stat, errmsg)
    integer, intent(out) :: count
    character(*), intent(in), optional :: kind
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    character(:, c_char), allocatable :: letters
    integer(c_int) :: n
    call to_c(kind, letters)
    call finish(c_device_count(letters, n), stat, errmsg)
    count = n
  end subroutine

  subroutine kiln_local_rank(rank, stat, errmsg)
    integer, intent(out) :: rank
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer(c_int) :: n
    call finish(c_local_rank(n), stat, errmsg)
    rank = n
  end subroutine

  subroutine kiln_describe(device, info, stat, errmsg)
    type(kiln_device), intent(in) :: device
    type(kiln_device_info), intent(out) :: info
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_device_info), target :: c
    integer(c_int) :: status
    status = c_describe(device, c)
    call finish(status, stat, errmsg)
    if (status /= KILN_OK) return
    info = kiln_device_info(memory=c%memory, free_memory=c%free_memory, shared_memory=c%shared_memory, &
                            max_block=c%max_block, max_grid=c%max_grid, number=c%number, is_gpu=c%is_gpu /= 0, &
                            multiprocessors=c%multiprocessors, max_threads=c%max_threads, warp_size=c%warp_size)
    info%name = from_c(c_loc(c%name))
    info%model = from_c(c_loc(c%model))
    info%capability = from_c(c_loc(c%capability))
    info%driver_version = from_c(c_loc(c%driver_version))
  end subroutine

  subroutine kiln_prefer_l1(device, stat, errmsg)
    type(kiln_device), intent(in) :: device
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call finish(c_prefer_l1(device), stat, errmsg)
  end subroutine

  subroutine kiln_context(device, context, stat, errmsg)
    type(kiln_device), intent(in) :: device
    type(c_ptr), intent(out) :: context
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call finish(c_context(device, context), stat, errmsg)
  end subroutine

  subroutine kiln_close(device, stat, errmsg)
    type(kiln_device), intent(in) :: device
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call finish(c_close(device), stat, errmsg)
  end subroutine

  subroutine kiln_shutdown(stat, errmsg)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call finish(c_shutdown(), stat, errmsg)
  end subroutine

  ! ---- Streams ----

  ! Gives C's number for a stream. The constants from KILN_CURRENT_STREAM down to lowest are allowed too.
  integer(c_int) function get_stream(stream, lowest, number) result(status)
    integer, intent(in), optional :: stream
    integer, intent(in) :: lowest
    integer(c_int), intent(out) :: number
    status = KILN_OK
    number = narrow(stream, int(KILN_CURRENT_STREAM, c_int))
    if (number > 0) then
      number = int(mod(stream - 1, KILN_STREAMS), c_int)
    else if (number == 0 .or. number < lowest) then
      status = refuse('streams count from 1, so there is no '//trim(decimal(int(number, c_int64_t))))
    end if
  end function

  ! Stream 33 is stream 1 again.
  subroutine kiln_set_stream(stream, stat, errmsg)
    integer, intent(in) :: stream
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer(c_int) :: status, number
    status = get_stream(stream, 1, number)
    if (status == KILN_OK) status = c_set_stream(number)
    call finish(status, stat, errmsg)
  end subroutine

  subroutine kiln_get_stream(stream, stat, errmsg)
    integer, intent(out) :: stream
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer(c_int) :: number
    call finish(c_get_stream(number), stat, errmsg)
    stream = number + 1
  end subroutine

  subroutine kiln_stream_handle(device, handle, stream, stat, errmsg)
    type(kiln_device), intent(in) :: device
    type(c_ptr), intent(out) :: handle
    integer, intent(in), optional :: stream
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer(c_int) :: status, number
    handle = c_null_ptr
    status = get_stream(stream, KILN_CURRENT_STREAM, number)
    if (status == KILN_OK) status = c_stream_handle(device, number, handle)
    call finish(status, stat, errmsg)
  end subroutine

  subroutine kiln_wait(device, stream, stat, errmsg)
    type(kiln_device), intent(in) :: device
    integer, intent(in), optional :: stream
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer(c_int) :: status, number
    status = get_stream(stream, KILN_ALL_STREAMS, number)
    if (status == KILN_OK) status = c_wait(device, number)
    call finish(status, stat, errmsg)
  end subroutine

  ! ---- Programs ----

  subroutine kiln_build(device, path, program, flags, stat, errmsg)
    type(kiln_device), intent(in) :: device
    character(*), intent(in) :: path
    type(kiln_program), intent(out) :: program
    character(*), intent(in), optional :: flags
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    character(:, c_char), allocatable :: letters
    call to_c(flags, letters)
    call finish(c_build(device, trim(path)//c_null_char, letters, program), stat, errmsg)
  end subroutine

  subroutine kiln_program_log(program, log, stat, errmsg)
    type(kiln_program), intent(in) :: program
    character(:), allocatable, intent(out) :: log
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_ptr) :: address
    integer(c_int) :: status
    status = c_program_log(program, address)
    call finish(status, stat, errmsg)
    log = ''
    if (status == KILN_OK) log = from_c(address)
  end subroutine

  subroutine kiln_release_program(program, stat, errmsg)
    type(kiln_program), intent(in) :: program
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call finish(c_release_program(program), stat, errmsg)
  end subroutine

  subroutine kiln_get_kernel(program, name, kernel, stat, errmsg)
    type(kiln_program), intent(in) :: program
    character(*), intent(in) :: name
    type(kiln_kernel), intent(out) :: kernel
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call finish(c_get_kernel(program, trim(name)//c_null_char, kernel), stat, errmsg)
  end subroutine

  subroutine kiln_adopt_kernel(device, function, kernel, symbol, stat, errmsg)
    type(kiln_device), intent(in) :: device
    type(c_ptr), intent(in) :: function
    type(kiln_kernel), intent(out) :: kernel
    character(*), intent(in), optional :: symbol
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    character(:, c_char), allocatable :: letters
    call to_c(symbol, letters)
    call finish(c_adopt_kernel(device, function, letters, kernel), stat, errmsg)
  end subroutine

  subroutine kiln_release_kernel(kernel, stat, errmsg)
    type(kiln_kernel), intent(in) :: kernel
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call finish(c_release_kernel(kernel), stat, errmsg)
  end subroutine

  subroutine kiln_describe_kernel(kernel, info, stat, errmsg)
    type(kiln_kernel), intent(in) :: kernel
    type(kiln_kernel_info), intent(out) :: info
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call finish(c_describe_kernel(kernel, info), stat, errmsg)
  end subroutine

  ! Without threads, it finds the best size of a block. Shared memory is in bytes.
  subroutine kiln_occupancy(kernel, info, threads, shared, stat, errmsg)
    type(kiln_kernel), intent(in) :: kernel
    type(kiln_occupancy_info), intent(out) :: info
    class(*), intent(in), optional :: threads, shared
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer(c_int64_t) :: n, bytes
    integer(c_int) :: status
    status = KILN_OK
    n = 0
    bytes = 0
    call get_count(threads, 'threads', n, status)
    call get_count(shared, 'shared', bytes, status)
    if (status == KILN_OK) status = c_occupancy(kernel, int(min(n, int(huge(status), c_int64_t)), c_int), bytes, info)
    call finish(status, stat, errmsg)
  end subroutine

  ! ---- Memory ----

  ! Finds a count of elements at an offset, or without a count, all from there on. They may be counted as another type.
  subroutine find_part(buffer, offset, count, p, status, as)
    type(kiln_buffer), intent(in) :: buffer
    class(*), intent(in), optional :: offset, count
    type(part), intent(out) :: p
    integer(c_int), intent(inout) :: status
    integer, intent(in), optional :: as
    integer(c_int64_t) :: whole, width
    integer(c_int) :: own
    if (status == KILN_OK) status = c_describe_buffer(buffer, own, whole)
    if (status /= KILN_OK) return
    p%type = own
    width = widths(own)
    call get_size(offset, 'the offset', p%type, p%offset, status)
    if (status /= KILN_OK) return
    p%size = max(whole - p%offset, 0_c_int64_t)
    call get_size(count, 'the count', int(narrow(as, own)), p%size, status)
    if (status /= KILN_OK .or. p%size <= whole - p%offset) return
    status = refuse(trim(decimal(p%size/width + min(modulo(p%size, width), 1_c_int64_t)))//' elements at offset '// &
                    trim(decimal(p%offset/width))//' are not within a buffer of '// &
                    trim(decimal(whole/width))//' '//trim(type_names(own)))
  end subroutine

  ! Bytes go with any type. So do signed integers with unsigned ones, which Fortran lacks.
  subroutine match_types(to, from, status)
    integer, intent(in) :: to, from
    integer(c_int), intent(inout) :: status
    if (status /= KILN_OK .or. to == from .or. min(to, from) == KILN_BYTES) return
    if (max(to, from) <= KILN_UINT64 .and. widths(to) == widths(from)) return
    status = refuse('cannot copy '//trim(type_names(from))//' to '//trim(type_names(to))// &
                    '; kiln_view gives a buffer another type')
  end subroutine

  subroutine kiln_alloc(device, type, count, buffer, uninitialized, outside_pool, stat, errmsg)
    type(kiln_device), intent(in) :: device
    integer, intent(in) :: type
    class(*), intent(in) :: count
    type(kiln_buffer), intent(out) :: buffer
    logical, intent(in), optional :: uninitialized, outside_pool
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer(c_int64_t) :: bytes
    integer(c_int) :: status, flags
    status = KILN_OK
    flags = merge(FLAG_UNINITIALIZED, 0_c_int, chosen(uninitialized)) + merge(FLAG_OUTSIDE_POOL, 0_c_int, chosen(outside_pool))
    call get_size(count, 'the count', type, bytes, status)
    if (status == KILN_OK) status = c_alloc(device, narrow(type), bytes, flags, buffer)
    call finish(status, stat, errmsg)
  end subroutine

  ! The offset is in the buffer's elements, and the count in the view's.
  subroutine kiln_view(buffer, view, offset, count, type, stat, errmsg)
    type(kiln_buffer), intent(in) :: buffer
    type(kiln_buffer), intent(out) :: view
    class(*), intent(in), optional :: offset, count
    integer, intent(in), optional :: type
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(part) :: p
    integer(c_int) :: status
    status = KILN_OK
    call find_part(buffer, offset, count, p, status, type)
    if (status == KILN_OK) status = c_view(buffer, narrow(type, narrow(p%type)), p%offset, p%size, view)
    call finish(status, stat, errmsg)
  end subroutine

  subroutine kiln_adopt_buffer(device, pointer, type, count, buffer, stat, errmsg)
    type(kiln_device), intent(in) :: device
    type(c_ptr), intent(in) :: pointer
    integer, intent(in) :: type
    class(*), intent(in) :: count
    type(kiln_buffer), intent(out) :: buffer
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer(c_int64_t) :: bytes
    integer(c_int) :: status
    status = KILN_OK
    call get_size(count, 'the count', type, bytes, status)
    if (status == KILN_OK) status = c_adopt_buffer(device, pointer, narrow(type), bytes, buffer)
    call finish(status, stat, errmsg)
  end subroutine

  subroutine kiln_get_variable(program, name, type, view, stat, errmsg)
    type(kiln_program), intent(in) :: program
    character(*), intent(in) :: name
    integer, intent(in) :: type
    type(kiln_buffer), intent(out) :: view
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call finish(c_get_variable(program, trim(name)//c_null_char, narrow(type), view), stat, errmsg)
  end subroutine

  ! The buffer's id is then 0, as it was before it was allocated.
  subroutine kiln_free(buffer, stat, errmsg)
    type(kiln_buffer), intent(inout) :: buffer
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call finish(c_free(buffer), stat, errmsg)
    buffer%id = 0
  end subroutine

  subroutine kiln_describe_buffer(buffer, type, count, stat, errmsg)
    type(kiln_buffer), intent(in) :: buffer
    integer, intent(out), optional :: type
    integer(c_int64_t), intent(out), optional :: count
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(part) :: p
    integer(c_int) :: status
    status = KILN_OK
    call find_part(buffer, p=p, status=status)
    call finish(status, stat, errmsg)
    if (present(type)) type = p%type
    if (present(count)) count = p%size/widths(p%type)
  end subroutine

  subroutine kiln_pointer(buffer, pointer, stat, errmsg)
    type(kiln_buffer), intent(in) :: buffer
    type(c_ptr), intent(out) :: pointer
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call finish(c_pointer(buffer, pointer), stat, errmsg)
  end subroutine

  logical function pinned(device, type, count, address, n, stat, errmsg)
    type(kiln_device), intent(in) :: device
    integer, intent(in) :: type
    class(*), intent(in) :: count
    type(c_ptr), intent(out) :: address
    integer(c_int64_t), intent(out) :: n
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer(c_int) :: status
    status = KILN_OK
    call get_size(count, 'the count', type, n, status)
    if (status == KILN_OK) status = c_alloc_host(device, n, address)
    call finish(status, stat, errmsg)
    pinned = status == KILN_OK
    if (.not. pinned) return
    n = n/widths(type)
    if (n == 0) address = c_loc(nothing)
  end function

  ! It is for arrays of derived types, and counts bytes.
  subroutine alloc_host_address(device, count, host, stat, errmsg)
    type(kiln_device), intent(in) :: device
    class(*), intent(in) :: count
    type(c_ptr), intent(out) :: host
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer(c_int64_t) :: n
    if (.not. pinned(device, KILN_BYTES, count, host, n, stat, errmsg)) host = c_null_ptr
  end subroutine

  ! It takes the array, in any shape. Pointers to that are then undefined.
  subroutine kiln_free_host(device, host, stat, errmsg)
    type(kiln_device), intent(in) :: device
    type(*), intent(in), target :: host(..)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call finish(c_free_host(device, address_of(host)), stat, errmsg)
  end subroutine

  type(c_ptr) function address_of(array)
    type(*), target :: array(..)
    address_of = c_null_ptr
    if (size(array, kind=c_int64_t) > 0) address_of = c_loc(array)
  end function

  ! ---- Copies ----

  ! The count is of the host's type, or without that, of the buffer's.
  integer(c_int) function move(direction, buffer, address, count, offset, async, type) result(status)
    integer, intent(in) :: direction
    type(kiln_buffer), intent(in) :: buffer
    type(c_ptr), intent(in) :: address
    class(*), intent(in) :: count
    class(*), intent(in), optional :: offset
    logical, intent(in), optional :: async
    integer, intent(in), optional :: type
    type(part) :: p
    integer(c_int) :: mode, extent
    status = KILN_OK
    extent = KILN_OK
    mode = merge(MODE_ASYNC, MODE_BLOCKING, chosen(async))
    call find_part(buffer, offset, count, p, extent, type)
    ! A wrong type comes first, since it makes the size wrong too.
    if (present(type) .and. direction == UP) call match_types(p%type, type, status)
    if (present(type) .and. direction == DOWN) call match_types(type, p%type, status)
    if (status == KILN_OK) status = extent
    if (status == KILN_OK .and. direction == UP) status = c_upload(buffer, p%offset, address, p%size, mode)
    if (status == KILN_OK .and. direction == DOWN) status = c_download(address, buffer, p%offset, p%size, mode)
  end function

  ! A section with gaps goes through a packed copy. That is safe even with async: the copy is not pinned, and the
  ! library is done with such memory when it returns. The contiguous attribute would leave the packing
  ! to the compiler, but gfortran's copy of an empty array cannot be told from an array of assumed size.
  integer(c_int) function move_array(direction, buffer, array, contiguous, type, offset, async) result(status)
    integer, intent(in) :: direction, type
    type(kiln_buffer), intent(in) :: buffer
    class(*), target :: array(..)
    logical, intent(in) :: contiguous
    class(*), intent(in), optional :: offset
    logical, intent(in), optional :: async
    integer(c_int8_t), allocatable, target :: packed(:)
    integer(c_int64_t) :: count, done
    count = size(array, kind=c_int64_t)
    if (count < 0) then
      status = refuse('the size of the array is unknown; of an assumed-size one, pass a section such as a(1:n)')
    else if (contiguous .or. count == 0) then
      status = move(direction, buffer, address_of(array), count, offset, async, type)
    else
      allocate (packed(count*widths(type)), stat=status)
      if (status /= 0) then
        status = refuse('the host has no memory for a packed copy of the section')
        return
      end if
      if (direction == UP) call visit_all
      status = move(direction, buffer, c_loc(packed), count, offset, async, type)
      if (direction == DOWN .and. status == KILN_OK) call visit_all
    end if
  contains
    subroutine visit_all
      done = 0
      select rank (array)
      rank (1); call visit(array)
      rank (2); call visit(array)
      rank (3); call visit(array)
      rank (4); call visit(array)
      rank (5); call visit(array)
      rank (6); call visit(array)
      rank (7); call visit(array)
      rank (8); call visit(array)
      rank (9); call visit(array)
      rank (10); call visit(array)
      rank (11); call visit(array)
      rank (12); call visit(array)
      rank (13); call visit(array)
      rank (14); call visit(array)
      rank (15); call visit(array)
      end select
    end subroutine

    impure elemental subroutine visit(element)
      class(*), intent(inout), target :: element
      integer(c_int8_t), pointer, contiguous :: bytes(:)
      call c_f_pointer(scalar_address(element), bytes, [widths(type)])
      if (direction == UP) packed(done + 1:done + size(bytes)) = bytes
      if (direction == DOWN) bytes = packed(done + 1:done + size(bytes))
      done = done + size(bytes)
    end subroutine
  end function

  ! These two are for derived types and other memory of C's. The count is of the buffer's elements.
  subroutine upload_address(to, from, count, offset, async, stat, errmsg)
    type(kiln_buffer), intent(in) :: to
    type(c_ptr), intent(in) :: from
    class(*), intent(in) :: count
    class(*), intent(in), optional :: offset
    logical, intent(in), optional :: async
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call finish(move(UP, to, from, count, offset, async), stat, errmsg)
  end subroutine

  subroutine download_address(to, from, count, offset, async, stat, errmsg)
    type(c_ptr), intent(in) :: to
    type(kiln_buffer), intent(in) :: from
    class(*), intent(in) :: count
    class(*), intent(in), optional :: offset
    logical, intent(in), optional :: async
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call finish(move(DOWN, from, to, count, offset, async), stat, errmsg)
  end subroutine

  ! The count is of the source's elements, and by default all from its offset on.
  subroutine kiln_copy(to, from, count, to_offset, from_offset, stat, errmsg)
    type(kiln_buffer), intent(in) :: to, from
    class(*), intent(in), optional :: count, to_offset, from_offset
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(part) :: source, goal
    integer(c_int) :: status
    status = KILN_OK
    call find_part(from, from_offset, count, source, status)
    call find_part(to, p=goal, status=status)
    call match_types(goal%type, source%type, status)
    call find_part(to, to_offset, source%size, goal, status, KILN_BYTES)
    if (status == KILN_OK) status = c_copy(to, goal%offset, from, source%offset, source%size)
    call finish(status, stat, errmsg)
  end subroutine

  subroutine kiln_zero(buffer, offset, count, stat, errmsg)
    type(kiln_buffer), intent(in) :: buffer
    class(*), intent(in), optional :: offset, count
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(part) :: p
    integer(c_int) :: status
    status = KILN_OK
    call find_part(buffer, offset, count, p, status)
    if (status == KILN_OK) status = c_zero(buffer, p%offset, p%size)
    call finish(status, stat, errmsg)
  end subroutine

  ! ---- Launches ----

  ! Passes a value as its bytes, such as one of a bind(c) type for a struct. Only its size is checked.
  subroutine kiln_arg_value(kernel, position, value, stat, errmsg)
    type(kiln_kernel), intent(in) :: kernel
    integer, intent(in) :: position
    class(*), intent(in), target :: value
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call finish_positional(c_arg_value(kernel, from_zero(position), scalar_address(value), storage_size(value, c_size_t)/8), &
                           stat, errmsg)
  end subroutine

  ! c_loc takes nothing polymorphic.
  type(c_ptr) function scalar_address(value)
    type(*), intent(in), target :: value
    scalar_address = c_loc(value)
  end function

  subroutine arg_buffer(kernel, position, value, stat, errmsg)
    type(kiln_kernel), intent(in) :: kernel
    integer, intent(in) :: position
    type(kiln_buffer), intent(in) :: value
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call finish_positional(c_arg_buffer(kernel, from_zero(position), value), stat, errmsg)
  end subroutine

  subroutine arg_int32(kernel, position, value, stat, errmsg)
    type(kiln_kernel), intent(in) :: kernel
    integer, intent(in) :: position
    integer(c_int32_t), intent(in) :: value
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call finish_positional(c_arg_int(kernel, from_zero(position), int(value, c_int64_t)), stat, errmsg)
  end subroutine

  subroutine arg_int64(kernel, position, value, stat, errmsg)
    type(kiln_kernel), intent(in) :: kernel
    integer, intent(in) :: position
    integer(c_int64_t), intent(in) :: value
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call finish_positional(c_arg_int(kernel, from_zero(position), value), stat, errmsg)
  end subroutine

  subroutine arg_float32(kernel, position, value, stat, errmsg)
    type(kiln_kernel), intent(in) :: kernel
    integer, intent(in) :: position
    real(c_float), intent(in) :: value
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call finish_positional(c_arg_real(kernel, from_zero(position), real(value, c_double)), stat, errmsg)
  end subroutine

  subroutine arg_float64(kernel, position, value, stat, errmsg)
    type(kiln_kernel), intent(in) :: kernel
    integer, intent(in) :: position
    real(c_double), intent(in) :: value
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call finish_positional(c_arg_real(kernel, from_zero(position), value), stat, errmsg)
  end subroutine

  subroutine arg_complex64(kernel, position, value, stat, errmsg)
    type(kiln_kernel), intent(in) :: kernel
    integer, intent(in) :: position
    complex(c_float_complex), intent(in) :: value
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call arg_complex128(kernel, position, cmplx(value, kind=c_double_complex), stat, errmsg)
  end subroutine

  subroutine arg_complex128(kernel, position, value, stat, errmsg)
    type(kiln_kernel), intent(in) :: kernel
    integer, intent(in) :: position
    complex(c_double_complex), intent(in) :: value
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call finish_positional(c_arg_complex(kernel, from_zero(position), real(value), aimag(value)), stat, errmsg)
  end subroutine

  subroutine arg_logical(kernel, position, value, stat, errmsg)
    type(kiln_kernel), intent(in) :: kernel
    integer, intent(in) :: position
    logical, intent(in) :: value
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call kiln_arg_value(kernel, position, merge(1_c_int8_t, 0_c_int8_t, value), stat, errmsg)
  end subroutine

  subroutine arg_address(kernel, position, value, stat, errmsg)
    type(kiln_kernel), intent(in) :: kernel
    integer, intent(in) :: position
    type(c_ptr), intent(in) :: value
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call kiln_arg_value(kernel, position, transfer(value, 0_c_intptr_t), stat, errmsg)
  end subroutine

  ! Shared memory is in bytes.
  subroutine launch(kernel, in_threads, sizes, block, shared, stat, errmsg)
    type(kiln_kernel), intent(in) :: kernel
    logical, intent(in) :: in_threads
    type(extent), intent(in) :: sizes, block
    class(*), intent(in), optional :: shared
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer(c_int64_t) :: bytes
    integer(c_int) :: status
    status = KILN_OK
    bytes = 0
    if (sizes%axes == 0 .or. block%axes == 0 .or. max(sizes%axes, block%axes) > 3) &
      status = refuse('each size of a launch is a number, or a list of 1 to 3')
    if (present(shared)) call get_count(shared, 'shared', bytes, status)
    if (status /= KILN_OK) then
      call clear_arguments(kernel)
    else if (.not. in_threads) then
      status = c_launch(kernel, sizes%n, block%n, bytes)
    else if (block%axes > 0) then
      status = c_launch_for(kernel, sizes%n, block%n, bytes)
    else
      status = c_launch_for(kernel, sizes%n, shared=bytes)
    end if
    call finish_positional(status, stat, errmsg)
  end subroutine

  ! A launch that is refused here takes its arguments too, by launching no blocks. The message stays.
  subroutine clear_arguments(kernel)
    type(kiln_kernel), intent(in) :: kernel
    character(:), allocatable :: message
    integer(c_int) :: ignored
    message = kiln_message()
    ignored = c_launch_for(kernel, [integer(c_int64_t) :: 0, 0, 0], shared=0_c_int64_t)
    ignored = c_set_message(message//c_null_char)
  end subroutine

  ! ---- One of each for the kinds of two sizes; class(*) would be slower here ----

  subroutine launch_32_32(kernel, grid, block, shared, stat, errmsg)
    type(kiln_kernel), intent(in) :: kernel
    integer(c_int32_t), intent(in) :: grid(..)
    integer(c_int32_t), intent(in) :: block(..)
    class(*), intent(in), optional :: shared
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call launch(kernel, .false., extent_32(grid), extent_32(block), shared, stat, errmsg)
  end subroutine

  subroutine launch_32_64(kernel, grid, block, shared, stat, errmsg)
    type(kiln_kernel), intent(in) :: kernel
    integer(c_int32_t), intent(in) :: grid(..)
    integer(c_int64_t), intent(in) :: block(..)
    class(*), intent(in), optional :: shared
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call launch(kernel, .false., extent_32(grid), extent_64(block), shared, stat, errmsg)
  end subroutine

  subroutine launch_64_32(kernel, grid, block, shared, stat, errmsg)
    type(kiln_kernel), intent(in) :: kernel
    integer(c_int64_t), intent(in) :: grid(..)
    integer(c_int32_t), intent(in) :: block(..)
    class(*), intent(in), optional :: shared
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call launch(kernel, .false., extent_64(grid), extent_32(block), shared, stat, errmsg)
  end subroutine

  subroutine launch_64_64(kernel, grid, block, shared, stat, errmsg)
    type(kiln_kernel), intent(in) :: kernel
    integer(c_int64_t), intent(in) :: grid(..)
    integer(c_int64_t), intent(in) :: block(..)
    class(*), intent(in), optional :: shared
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call launch(kernel, .false., extent_64(grid), extent_64(block), shared, stat, errmsg)
  end subroutine

  subroutine launch_for_32_32(kernel, threads, block, shared, stat, errmsg)
    type(kiln_kernel), intent(in) :: kernel
    integer(c_int32_t), intent(in) :: threads(..)
    integer(c_int32_t), intent(in), optional :: block(..)
    class(*), intent(in), optional :: shared
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call launch(kernel, .true., extent_32(threads), extent_32(block), shared, stat, errmsg)
  end subroutine

  subroutine launch_for_32_64(kernel, threads, block, shared, stat, errmsg)
    type(kiln_kernel), intent(in) :: kernel
    integer(c_int32_t), intent(in) :: threads(..)
    integer(c_int64_t), intent(in) :: block(..)
    class(*), intent(in), optional :: shared
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call launch(kernel, .true., extent_32(threads), extent_64(block), shared, stat, errmsg)
  end subroutine

  subroutine launch_for_64_32(kernel, threads, block, shared, stat, errmsg)
    type(kiln_kernel), intent(in) :: kernel
    integer(c_int64_t), intent(in) :: threads(..)
    integer(c_int32_t), intent(in), optional :: block(..)
    class(*), intent(in), optional :: shared
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call launch(kernel, .true., extent_64(threads), extent_32(block), shared, stat, errmsg)
  end subroutine

  subroutine launch_for_64_64(kernel, threads, block, shared, stat, errmsg)
    type(kiln_kernel), intent(in) :: kernel
    integer(c_int64_t), intent(in) :: threads(..)
    integer(c_int64_t), intent(in) :: block(..)
    class(*), intent(in), optional :: shared
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call launch(kernel, .true., extent_64(threads), extent_64(block), shared, stat, errmsg)
  end subroutine

  ! ---- One of each for every type of array ----

  subroutine upload_int8(to, from, offset, async, stat, errmsg)
    type(kiln_buffer), intent(in) :: to
    integer(c_int8_t), intent(in), target :: from(..)
    class(*), intent(in), optional :: offset
    logical, intent(in), optional :: async
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call finish(move_array(UP, to, from, is_contiguous(from), KILN_INT8, offset, async), stat, errmsg)
  end subroutine

  subroutine download_int8(to, from, offset, async, stat, errmsg)
    integer(c_int8_t), intent(inout), target :: to(..)
    type(kiln_buffer), intent(in) :: from
    class(*), intent(in), optional :: offset
    logical, intent(in), optional :: async
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call finish(move_array(DOWN, from, to, is_contiguous(to), KILN_INT8, offset, async), stat, errmsg)
  end subroutine

  subroutine alloc_host_int8(device, count, host, stat, errmsg)
    type(kiln_device), intent(in) :: device
    class(*), intent(in) :: count
    integer(c_int8_t), pointer, intent(out) :: host(:)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_ptr) :: address
    integer(c_int64_t) :: n
    nullify (host)
    if (pinned(device, KILN_INT8, count, address, n, stat, errmsg)) call c_f_pointer(address, host, [n])
  end subroutine

  subroutine upload_int16(to, from, offset, async, stat, errmsg)
    type(kiln_buffer), intent(in) :: to
    integer(c_int16_t), intent(in), target :: from(..)
    class(*), intent(in), optional :: offset
    logical, intent(in), optional :: async
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call finish(move_array(UP, to, from, is_contiguous(from), KILN_INT16, offset, async), stat, errmsg)
  end subroutine

  subroutine download_int16(to, from, offset, async, stat, errmsg)
    integer(c_int16_t), intent(inout), target :: to(..)
    type(kiln_buffer), intent(in) :: from
    class(*), intent(in), optional :: offset
    logical, intent(in), optional :: async
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call finish(move_array(DOWN, from, to, is_contiguous(to), KILN_INT16, offset, async), stat, errmsg)
  end subroutine

  subroutine alloc_host_int16(device, count, host, stat, errmsg)
    type(kiln_device), intent(in) :: device
    class(*), intent(in) :: count
    integer(c_int16_t), pointer, intent(out) :: host(:)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_ptr) :: address
    integer(c_int64_t) :: n
    nullify (host)
    if (pinned(device, KILN_INT16, count, address, n, stat, errmsg)) call c_f_pointer(address, host, [n])
  end subroutine

  subroutine upload_int32(to, from, offset, async, stat, errmsg)
    type(kiln_buffer), intent(in) :: to
    integer(c_int32_t), intent(in), target :: from(..)
    class(*), intent(in), optional :: offset
    logical, intent(in), optional :: async
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call finish(move_array(UP, to, from, is_contiguous(from), KILN_INT32, offset, async), stat, errmsg)
  end subroutine

  subroutine download_int32(to, from, offset, async, stat, errmsg)
    integer(c_int32_t), intent(inout), target :: to(..)
    type(kiln_buffer), intent(in) :: from
    class(*), intent(in), optional :: offset
    logical, intent(in), optional :: async
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call finish(move_array(DOWN, from, to, is_contiguous(to), KILN_INT32, offset, async), stat, errmsg)
  end subroutine

  subroutine alloc_host_int32(device, count, host, stat, errmsg)
    type(kiln_device), intent(in) :: device
    class(*), intent(in) :: count
    integer(c_int32_t), pointer, intent(out) :: host(:)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_ptr) :: address
    integer(c_int64_t) :: n
    nullify (host)
    if (pinned(device, KILN_INT32, count, address, n, stat, errmsg)) call c_f_pointer(address, host, [n])
  end subroutine

  subroutine upload_int64(to, from, offset, async, stat, errmsg)
    type(kiln_buffer), intent(in) :: to
    integer(c_int64_t), intent(in), target :: from(..)
    class(*), intent(in), optional :: offset
    logical, intent(in), optional :: async
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call finish(move_array(UP, to, from, is_contiguous(from), KILN_INT64, offset, async), stat, errmsg)
  end subroutine

  subroutine download_int64(to, from, offset, async, stat, errmsg)
    integer(c_int64_t), intent(inout), target :: to(..)
    type(kiln_buffer), intent(in) :: from
    class(*), intent(in), optional :: offset
    logical, intent(in), optional :: async
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call finish(move_array(DOWN, from, to, is_contiguous(to), KILN_INT64, offset, async), stat, errmsg)
  end subroutine

  subroutine alloc_host_int64(device, count, host, stat, errmsg)
    type(kiln_device), intent(in) :: device
    class(*), intent(in) :: count
    integer(c_int64_t), pointer, intent(out) :: host(:)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_ptr) :: address
    integer(c_int64_t) :: n
    nullify (host)
    if (pinned(device, KILN_INT64, count, address, n, stat, errmsg)) call c_f_pointer(address, host, [n])
  end subroutine

  subroutine upload_float32(to, from, offset, async, stat, errmsg)
    type(kiln_buffer), intent(in) :: to
    real(c_float), intent(in), target :: from(..)
    class(*), intent(in), optional :: offset
    logical, intent(in), optional :: async
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call finish(move_array(UP, to, from, is_contiguous(from), KILN_FLOAT32, offset, async), stat, errmsg)
  end subroutine

  subroutine download_float32(to, from, offset, async, stat, errmsg)
    real(c_float), intent(inout), target :: to(..)
    type(kiln_buffer), intent(in) :: from
    class(*), intent(in), optional :: offset
    logical, intent(in), optional :: async
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call finish(move_array(DOWN, from, to, is_contiguous(to), KILN_FLOAT32, offset, async), stat, errmsg)
  end subroutine

  subroutine alloc_host_float32(device, count, host, stat, errmsg)
    type(kiln_device), intent(in) :: device
    class(*), intent(in) :: count
    real(c_float), pointer, intent(out) :: host(:)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_ptr) :: address
    integer(c_int64_t) :: n
    nullify (host)
    if (pinned(device, KILN_FLOAT32, count, address, n, stat, errmsg)) call c_f_pointer(address, host, [n])
  end subroutine

  subroutine upload_float64(to, from, offset, async, stat, errmsg)
    type(kiln_buffer), intent(in) :: to
    real(c_double), intent(in), target :: from(..)
    class(*), intent(in), optional :: offset
    logical, intent(in), optional :: async
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call finish(move_array(UP, to, from, is_contiguous(from), KILN_FLOAT64, offset, async), stat, errmsg)
  end subroutine

  subroutine download_float64(to, from, offset, async, stat, errmsg)
    real(c_double), intent(inout), target :: to(..)
    type(kiln_buffer), intent(in) :: from
    class(*), intent(in), optional :: offset
    logical, intent(in), optional :: async
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call finish(move_array(DOWN, from, to, is_contiguous(to), KILN_FLOAT64, offset, async), stat, errmsg)
  end subroutine

  subroutine alloc_host_float64(device, count, host, stat, errmsg)
    type(kiln_device), intent(in) :: device
    class(*), intent(in) :: count
    real(c_double), pointer, intent(out) :: host(:)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_ptr) :: address
    integer(c_int64_t) :: n
    nullify (host)
    if (pinned(device, KILN_FLOAT64, count, address, n, stat, errmsg)) call c_f_pointer(address, host, [n])
  end subroutine

  subroutine upload_complex64(to, from, offset, async, stat, errmsg)
    type(kiln_buffer), intent(in) :: to
    complex(c_float_complex), intent(in), target :: from(..)
    class(*), intent(in), optional :: offset
    logical, intent(in), optional :: async
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call finish(move_array(UP, to, from, is_contiguous(from), KILN_COMPLEX64, offset, async), stat, errmsg)
  end subroutine

  subroutine download_complex64(to, from, offset, async, stat, errmsg)
    complex(c_float_complex), intent(inout), target :: to(..)
    type(kiln_buffer), intent(in) :: from
    class(*), intent(in), optional :: offset
    logical, intent(in), optional :: async
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call finish(move_array(DOWN, from, to, is_contiguous(to), KILN_COMPLEX64, offset, async), stat, errmsg)
  end subroutine

  subroutine alloc_host_complex64(device, count, host, stat, errmsg)
    type(kiln_device), intent(in) :: device
    class(*), intent(in) :: count
    complex(c_float_complex), pointer, intent(out) :: host(:)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_ptr) :: address
    integer(c_int64_t) :: n
    nullify (host)
    if (pinned(device, KILN_COMPLEX64, count, address, n, stat, errmsg)) call c_f_pointer(address, host, [n])
  end subroutine

  subroutine upload_complex128(to, from, offset, async, stat, errmsg)
    type(kiln_buffer), intent(in) :: to
    complex(c_double_complex), intent(in), target :: from(..)
    class(*), intent(in), optional :: offset
    logical, intent(in), optional :: async
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call finish(move_array(UP, to, from, is_contiguous(from), KILN_COMPLEX128, offset, async), stat, errmsg)
  end subroutine

  subroutine download_complex128(to, from, offset, async, stat, errmsg)
    complex(c_double_complex), intent(inout), target :: to(..)
    type(kiln_buffer), intent(in) :: from
    class(*), intent(in), optional :: offset
    logical, intent(in), optional :: async
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call finish(move_array(DOWN, from, to, is_contiguous(to), KILN_COMPLEX128, offset, async), stat, errmsg)
  end subroutine

  subroutine alloc_host_complex128(device, count, host, stat, errmsg)
    type(kiln_device), intent(in) :: device
    class(*), intent(in) :: count
    complex(c_double_complex), pointer, intent(out) :: host(:)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_ptr) :: address
    integer(c_int64_t) :: n
    nullify (host)
    if (pinned(device, KILN_COMPLEX128, count, address, n, stat, errmsg)) call c_f_pointer(address, host, [n])
  end subroutine

  subroutine upload_bool(to, from, offset, async, stat, errmsg)
    type(kiln_buffer), intent(in) :: to
    logical(c_bool), intent(in), target :: from(..)
    class(*), intent(in), optional :: offset
    logical, intent(in), optional :: async
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call finish(move_array(UP, to, from, is_contiguous(from), KILN_BOOL, offset, async), stat, errmsg)
  end subroutine

  subroutine download_bool(to, from, offset, async, stat, errmsg)
    logical(c_bool), intent(inout), target :: to(..)
    type(kiln_buffer), intent(in) :: from
    class(*), intent(in), optional :: offset
    logical, intent(in), optional :: async
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call finish(move_array(DOWN, from, to, is_contiguous(to), KILN_BOOL, offset, async), stat, errmsg)
  end subroutine

  subroutine alloc_host_bool(device, count, host, stat, errmsg)
    type(kiln_device), intent(in) :: device
    class(*), intent(in) :: count
    logical(c_bool), pointer, intent(out) :: host(:)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_ptr) :: address
    integer(c_int64_t) :: n
    nullify (host)
    if (pinned(device, KILN_BOOL, count, address, n, stat, errmsg)) call c_f_pointer(address, host, [n])
  end subroutine

end module kiln
