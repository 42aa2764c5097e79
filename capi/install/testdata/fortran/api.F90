! All of the module, used well and badly. With an argument, it fails without stat.
#define TRUE(fact) call check(fact, __LINE__)
#define CATCH stat=stat, errmsg=errmsg
#define FAILED(status, words) call check(stat == status .and. index(errmsg, words) > 0 .and. errmsg == kiln_message(), __LINE__)
! Sends values of one type, of rank 2, through pinned memory and back, whole and with gaps.
#define ROUND_TRIP(T, TYPE, SAME) \
  block; T, pointer :: host(:), plane(:, :); T :: back(2, 3); \
  call kiln_alloc_host(device, 6, host); plane(1:2, 1:3) => host; plane = VALUES; call kiln_alloc(device, TYPE, 7, x); \
  call kiln_upload(x, plane, 1, async=.true.); call kiln_download(back, x, 1_c_int64_t); \
  TRUE(logical(all(back SAME plane) .and. .not. (back(1, 1) SAME back(2, 3)))); \
  call kiln_upload(x, plane(2, 3:1:-1)); call kiln_download(back(1, :), x); \
  TRUE(logical(all(back(1, :) SAME plane(2, 3:1:-1)) .and. all(back(2, :) SAME plane(2, :)))); call kiln_free_host(device, plane); end block

program api
  use, intrinsic :: iso_c_binding
  use kiln
  implicit none
  type, bind(c) :: span
    character(c_char) :: tag
    real(c_double) :: low, high
  end type
  type(kiln_device) :: device
  type(kiln_program) :: program
  integer :: stat
  character(2000) :: errmsg = ''

  if (command_argument_count() > 0) then
    call kiln_prefer_l1(device, errmsg=errmsg)
    stop
  end if
  call devices
  call programs
  call types
  call sections
  call ranges
  call launches
  call streams
  call threads
  call kiln_close(device)
  call kiln_release_program(program, CATCH)
  FAILED(KILN_BAD_HANDLE, 'program')
  call kiln_shutdown()
  print '(a)', 'done'

contains

  subroutine check(fact, line)
    logical, intent(in) :: fact
    integer, intent(in) :: line
    if (fact) return
    print '(a, i0, 2a)', 'api.F90:', line, ' is not true; the last message is: ', kiln_message()
    error stop
  end subroutine

  type(kiln_buffer) function doubles(values)
    integer, intent(in) :: values(:)
    call kiln_alloc(device, KILN_FLOAT64, size(values), doubles, uninitialized=.true.)
    call kiln_upload(doubles, real(values, c_double))
  end function

  logical function holds(buffer, values)
    type(kiln_buffer), intent(in) :: buffer
    integer, intent(in) :: values(:)
    real(c_double) :: got(size(values))
    call kiln_download(got, buffer)
    holds = all(got == values)
  end function

  subroutine devices
    type(kiln_device) :: other
    type(kiln_device_info) :: info
    type(c_ptr) :: context
    integer :: rank, count
    call kiln_local_rank(rank)
    call kiln_device_count(count)
    errmsg = 'kept'
    call kiln_open(device, number=4, CATCH)
    TRUE(rank == 3 .and. stat == KILN_OK .and. errmsg == 'kept' .and. len(kiln_message()) == 0)
    call kiln_describe(device, info)
    call kiln_context(device, context)
    TRUE(info%number == mod(7, count) .and. info%warp_size == 32 .and. all(info%max_block == [1024, 1024, 64]))
    TRUE(info%memory >= info%free_memory .and. len(info%model) > 0 .and. (c_associated(context) .eqv. info%is_gpu))
    call kiln_open(other, 'interp   ', 0, 0)
    call kiln_describe(other, info)
    TRUE(info%name == 'interp:0' .and. len(info%name) == 8)
    call kiln_close(other)
    call kiln_describe(other, info, CATCH)
    FAILED(KILN_BAD_HANDLE, 'device')
    call kiln_open(other, 'abacus', CATCH)
    FAILED(KILN_FAILED, 'abacus')
    call kiln_device_count(count, 'hip')
    TRUE(count == 0)
  end subroutine

  subroutine programs
    character(100) :: path = 'testdata/fortran/kernels.cu'
    character(:), allocatable :: log
    character(4) :: short
    type(kiln_program) :: again
    type(kiln_kernel) :: k
    type(kiln_kernel_info) :: info
    type(kiln_occupancy_info) :: occupancy
    call kiln_build(device, path, program, "'-DFACTOR=(1 + 2)'  ")
    call kiln_build(device, trim(path), again, flags="'-DFACTOR=(1 + 2)'")
    call kiln_program_log(again, log)
    TRUE(again%id == program%id .and. index(log, 'this is in the log') > 0)
    call kiln_release_program(again)
    call kiln_build(device, path, again, stat=stat, errmsg=short)
    TRUE(stat == KILN_COMPILE_FAILED .and. short == 'kiln' .and. index(kiln_message(), 'FACTOR') > 0)
    call kiln_get_kernel(program, 'axpy  ', k)
    call kiln_prefer_l1(device)
    call kiln_describe_kernel(k, info)
    call kiln_occupancy(k, occupancy, 128)
    TRUE(info%parameters == 4 .and. occupancy%threads == 128 .and. occupancy%grid >= 1)
    call kiln_occupancy(k, occupancy, shared=16)
    TRUE(occupancy%threads >= 1)
    call kiln_release_kernel(k)
    call kiln_adopt_kernel(device, c_null_ptr, k, CATCH)
    FAILED(KILN_FAILED, 'adopt')
  end subroutine

  subroutine types
    type(kiln_buffer) :: x, bytes
    integer(c_int8_t), parameter :: small(2, 3) = int(reshape([1, 2, 3, 4, 5, -6], [2, 3]), c_int8_t)
    type(span), pointer :: spans(:)
    type(span), target :: second
    type(c_ptr) :: address
    real(c_float) :: single(1)
    real(c_double), pointer :: none(:)
    integer :: deep(1, 2, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 2), scalar
#define VALUES small
    ROUND_TRIP(integer(c_int8_t), KILN_INT8, ==)
    ROUND_TRIP(integer(c_int16_t), KILN_UINT16, ==)
    ROUND_TRIP(integer(c_int32_t), KILN_INT32, ==)
    ROUND_TRIP(integer(c_int64_t), KILN_INT64, ==)
    ROUND_TRIP(real(c_float), KILN_FLOAT32, ==)
    ROUND_TRIP(real(c_double), KILN_FLOAT64, ==)
#undef VALUES
#define VALUES small*(1, -2)
    ROUND_TRIP(complex(c_float_complex), KILN_COMPLEX64, ==)
    ROUND_TRIP(complex(c_double_complex), KILN_COMPLEX128, ==)
#undef VALUES
#define VALUES logical(small > 0, c_bool)
    ROUND_TRIP(logical(c_bool), KILN_BOOL, .eqv.)

    call kiln_alloc(device, KILN_INT32, 4, x)
    call kiln_upload(x, [7, 8, 9], offset=1)
    call kiln_download(deep, x)
    call kiln_download(scalar, x, 3)
    TRUE(all(pack(deep, .true.) == [0, 7, 8, 9]) .and. scalar == 9)
    call kiln_upload(x, deep(:, 2:, :, :, :, :, :, :, :, :, :, :, :, :, :))
    call kiln_download(deep(:, 1, :, :, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 2:1:-1), x)
    TRUE(all(pack(deep, .true.) == [9, 7, 7, 9]))
    call kiln_download(single, x, CATCH)
    FAILED(KILN_FAILED, 'cannot copy int32 to float32')
    call kiln_upload(x, [1_c_int64_t, 2_c_int64_t, 3_c_int64_t], CATCH)
    FAILED(KILN_FAILED, 'cannot copy int64 to int32')
    call kiln_copy(doubles([1, 2]), x, CATCH)
    FAILED(KILN_FAILED, 'cannot copy int32 to float64')

    call kiln_alloc_host(device, 2*c_sizeof(second), address)
    call c_f_pointer(address, spans, [2])
    spans = [span('a', 1, 2), span('b', 3, 4)]
    call kiln_alloc(device, KILN_BYTES, 48, bytes)
    call kiln_upload(bytes, address, 48)
    call kiln_upload(bytes, 5d0, offset=40)
    call kiln_download(c_loc(second), bytes, 24, offset=24)
    TRUE(second%tag == 'b' .and. second%low == 3 .and. second%high == 5)
    call kiln_free_host(device, spans)
    call kiln_free_host(device, single, CATCH)
    FAILED(KILN_BAD_HANDLE, 'kiln_alloc_host')

    call kiln_alloc_host(device, 0, none)
    call kiln_alloc(device, KILN_FLOAT64, 0, x, outside_pool=.true.)
    TRUE(associated(none) .and. size(none) == 0)
    call kiln_upload(x, none)
    call kiln_download(none, x)
    call kiln_free_host(device, none)
    call kiln_alloc_host(device, -1, none, CATCH)
    FAILED(KILN_FAILED, 'the count is negative: -1')
    TRUE(.not. associated(none))
  end subroutine

  subroutine sections
    type(kiln_buffer) :: x
    real(c_double), target :: a(3, 4)
    real(c_double), pointer :: host(:), gaps(:)
    type(span), target :: spans(3)
    integer :: i
    x = doubles([0, 0, 0, 0])
    a = reshape([(i, i=1, 12)], shape(a))
    call kiln_upload(x, a(2, :))
    TRUE(holds(x, [2, 5, 8, 11]))
    call kiln_upload(x, a(3:2:-1, 2:3), async=.true.)
    TRUE(holds(x, [6, 5, 9, 8]))
    call kiln_upload(x, transpose(a(1:2, 1:2)))
    TRUE(holds(x, [1, 4, 2, 5]))
    call kiln_upload(x, a([3, 1], 4), 1)
    call kiln_download(a(1::2, ::3), x, async=.true.)
    TRUE(all(pack(a, .true.) == [1, 2, 12, 4, 5, 6, 7, 8, 9, 10, 11, 5]))
    call kiln_download(a(1, :), x, 1, CATCH)
    FAILED(KILN_FAILED, '4 elements at offset 1 are not within a buffer of 4 float64')
    TRUE(all(a(1, :) == [1, 4, 7, 10]))

    spans = [span('a', 1, 2), span('b', 3, 4), span('c', 5, 6)]
    call kiln_upload(x, spans%high)
    call kiln_download(spans%low, x, 1)
    TRUE(all(spans%low == [4, 6, 5]) .and. all(spans%high == [2, 4, 6]))
    gaps => spans%low
    call kiln_upload(x, gaps)
    TRUE(holds(x, [4, 6, 5, 5]))
    call kiln_download(gaps, x, 1)
    TRUE(all(spans%low == [6, 5, 5]) .and. all(spans%high == [2, 4, 6]))

    call kiln_alloc_host(device, 8, host)
    host = [(i, i=1, 8)]
    gaps => host(::2)
    call kiln_upload(x, gaps, async=.true.)
    call kiln_download(host(8:1:-2), x, async=.true.)
    call kiln_wait(device)
    TRUE(all(host == [1, 7, 3, 5, 5, 3, 7, 1]))
    call kiln_upload(x, a(2, 4:1))
    call kiln_download(a(:, 1:0), x, 4)
    call kiln_download(host(3:1:2), x)
    TRUE(holds(x, [1, 3, 5, 7]))
    call assumed(x, a, a(::2, ::3))
  end subroutine

  subroutine assumed(x, sized, shaped)
    type(kiln_buffer), intent(in) :: x
    real(c_double), intent(inout) :: sized(3, *), shaped(:, :)
    call kiln_upload(x, shaped)
    TRUE(holds(x, [1, 12, 10, 5]))
    call kiln_upload(x, sized(:, 2))
    call kiln_download(shaped, x)
    TRUE(all(pack(shaped, .true.) == [4, 5, 6, 5]))
    call kiln_upload(x, sized, CATCH)
    FAILED(KILN_FAILED, 'assumed-size')
  end subroutine

  subroutine ranges
    type(kiln_buffer) :: x, view, adopted
    type(c_ptr) :: address
    complex(c_double_complex) :: z
    integer(c_int64_t) :: count
    integer :: type
    x = doubles([1, 2, 3, 4, 5])
    call kiln_view(x, view, 2, 1, KILN_COMPLEX128)
    call kiln_describe_buffer(view, type, count)
    call kiln_download(z, view)
    TRUE(type == KILN_COMPLEX128 .and. count == 1 .and. z == (3, 4))
    call kiln_free(view)
    TRUE(view%id == 0)
    call kiln_view(x, view, offset=3_c_int64_t)
    call kiln_describe_buffer(view, count=count)
    call kiln_pointer(view, address)
    call kiln_adopt_buffer(device, address, KILN_FLOAT64, count, adopted)
    TRUE(count == 2 .and. holds(adopted, [4, 5]))
    call kiln_copy(x, view)
    call kiln_copy(x, x, 1, to_offset=4, from_offset=2_c_int64_t)
    call kiln_zero(x, 1, 2)
    TRUE(holds(x, [4, 0, 0, 4, 3]))
    call kiln_zero(view)
    TRUE(holds(x, [4, 0, 0, 0, 0]))

    call kiln_copy(view, x, CATCH)
    FAILED(KILN_FAILED, '5 elements at offset 0 are not within a buffer of 2 float64')
    call kiln_zero(x, 6, CATCH)
    FAILED(KILN_FAILED, ' 0 elements at offset 6')
    call kiln_zero(x, 2_c_int64_t**61, CATCH)
    FAILED(KILN_FAILED, 'the offset is too large')
    call kiln_alloc(device, KILN_FLOAT64, 1e3, x, CATCH)
    FAILED(KILN_FAILED, 'the count is not an integer')
    call kiln_alloc(device, 16, 1, x, CATCH)
    FAILED(KILN_FAILED, '16 is not a type')
    call kiln_alloc(device, KILN_FLOAT64, 2_c_int64_t**57, x, CATCH)
    FAILED(KILN_OUT_OF_MEMORY, '1152921504606846976')
    call kiln_upload(x, z, CATCH)
    FAILED(KILN_BAD_HANDLE, 'buffer')
  end subroutine

  subroutine set_axpy(k, a, x, y)
    type(kiln_kernel), intent(in) :: k
    integer, intent(in) :: a
    type(kiln_buffer), intent(in) :: x, y
    call kiln_arg(k, 1, a)
    call kiln_arg(k, 2, x)
    call kiln_arg(k, 3, y)
    call kiln_arg(k, 4, 2)
  end subroutine

  subroutine launches
    type(kiln_kernel) :: k
    type(kiln_buffer) :: out, offsets
    type(c_ptr) :: raw
    real(c_double) :: got(12)
    integer :: axes(6), i
    integer(c_int64_t), allocatable :: wide(:)
    call kiln_get_kernel(program, 'echo', k)
    call kiln_get_variable(program, 'offsets', KILN_INT32, offsets)
    call kiln_upload(offsets, 100, 1)
    call kiln_pointer(doubles([77]), raw)
    call kiln_alloc(device, KILN_FLOAT64, 12, out)
    call kiln_arg(k, 1, out)
    call kiln_arg(k, 2, -3)
    call kiln_arg(k, 3, 2_c_int64_t**40)
    call kiln_arg(k, 4, 0.25)
    call kiln_arg(k, 5, 0.1d0)
    call kiln_arg(k, 6, (1.5, -2.5))
    call kiln_arg(k, 7, (0.3d0, 0.7d0))
    call kiln_arg(k, 8, .true.)
    call kiln_arg(k, 9, raw)
    call kiln_arg_value(k, 10, span(achar(1), 0.5, 4))
    call kiln_launch(k, 1, 1)
    call kiln_download(got, out)
    TRUE(all(got == [-3d0, 2d0**40, 0.25d0, 0.1d0, 1.5d0, -2.5d0, 0.3d0, 0.7d0, 1d0, 77d0, 4.5d0, 100d0]))

    call kiln_get_kernel(program, 'shape', k)
    call kiln_alloc(device, KILN_UINT32, 6, out)
    wide = [2, 3, 4]
#define LAUNCHED(how, want) call kiln_arg(k, 1, out); call how; call kiln_download(axes, out); TRUE(all(axes == want))
    axes = [(i, i=1, 6)]
    LAUNCHED(kiln_launch(k, axes(6:1:-2), axes(2:3), 8), ([6, 4, 2, 2, 3, 1]))
    LAUNCHED(kiln_launch(k, wide, 5_c_int64_t, shared=8_c_int64_t), ([2, 3, 4, 5, 1, 1]))
    LAUNCHED(kiln_launch(k, wide(2:) + 1, [2, 1, 3], 8), ([4, 5, 1, 2, 1, 3]))
    LAUNCHED(kiln_launch_for(k, [9, 9, 9], wide, 8), ([5, 3, 3, 2, 3, 4]))
    LAUNCHED(kiln_launch(k, 7, wide(3:1:-2), 8), ([7, 1, 1, 4, 2, 1]))
    LAUNCHED(kiln_launch_for(k, 2*wide, wide, 8), ([2, 2, 2, 2, 3, 4]))
    LAUNCHED(kiln_launch_for(k, wide, 2, 8), ([1, 3, 4, 2, 1, 1]))
    LAUNCHED(kiln_launch_for(k, shape(got), 5, 8), ([3, 1, 1, 5, 1, 1]))

    call kiln_get_kernel(program, 'axpy', k)
    call kiln_launch(k, 1, 1, CATCH)
    FAILED(KILN_FAILED, 'parameter 1 (')
    call set_axpy(k, 1, doubles([1, 2]), out)
    call kiln_launch(k, 1, 1, CATCH)
    FAILED(KILN_FAILED, 'parameter 3 (')
    out = doubles([1, 2])
    call set_axpy(k, 1, out, out)
    call kiln_arg(k, 5, 0)
    call kiln_launch(k, 1, 1, CATCH)
    FAILED(KILN_FAILED, 'it has 4 parameters, and so no argument 5, counting from 1')
    call kiln_arg(k, 0, 0, CATCH)
    FAILED(KILN_FAILED, 'no kernel has an argument 0')
    call set_axpy(k, 1, out, out)
    call kiln_launch(k, 2_c_int64_t**32 + 1, 1, CATCH)
    FAILED(KILN_FAILED, 'at most')
    call set_axpy(k, 1, out, out)
    call kiln_launch(k, [1, 1, 1, 1], 1, CATCH)
    FAILED(KILN_FAILED, 'a number, or a list of 1 to 3')
    call kiln_launch_for(k, 2, CATCH)
    FAILED(KILN_FAILED, 'has no argument')
    call kiln_launch_for(k, 1, reshape([1], [1, 1]), CATCH)
    FAILED(KILN_FAILED, 'a number, or a list of 1 to 3')
    call kiln_launch_for(k, 2_c_int64_t, shared=2.0, CATCH)
    FAILED(KILN_FAILED, 'shared is not an integer')
    TRUE(holds(out, [1, 2]))
  end subroutine

  subroutine streams
    type(c_ptr) :: current, second
    integer :: stream
    call kiln_get_stream(stream)
    TRUE(stream == 1)
    call kiln_set_stream(32)
    call kiln_get_stream(stream)
    TRUE(stream == 32)
    call kiln_set_stream(34)
    call kiln_get_stream(stream)
    call kiln_stream_handle(device, current)
    call kiln_stream_handle(device, second, 66)
    TRUE(stream == 2 .and. transfer(current, 0_c_intptr_t) == transfer(second, 0_c_intptr_t))
    call kiln_wait(device, 33)
    call kiln_wait(device, KILN_ALL_STREAMS)
    call kiln_set_stream(0, CATCH)
    FAILED(KILN_FAILED, 'streams count from 1, so there is no 0')
    call kiln_stream_handle(device, current, KILN_ALL_STREAMS, CATCH)
    FAILED(KILN_FAILED, 'no -2')
  end subroutine

  ! Each thread has its own stream, arguments and message.
  subroutine threads
    type(kiln_kernel) :: k
    integer :: i
    call kiln_get_kernel(program, 'axpy', k)
    !$omp parallel do num_threads(4)
    do i = 1, 200
      call one_of_many(k, i)
    end do
  end subroutine

  subroutine one_of_many(k, i)
    type(kiln_kernel), intent(in) :: k
    integer, intent(in) :: i
    type(kiln_buffer) :: y
    integer :: stat
    character(100) :: errmsg, words
    call kiln_set_stream(i)
    y = doubles([0, 1])
    call set_axpy(k, i, doubles([1, 2]), y)
    call kiln_launch_for(k, 2)
    TRUE(holds(y, [3*i, 6*i + 1]))
    call kiln_zero(y, 3*i**3, CATCH)
    write (words, '(a, i0, a)') 'offset ', 3*i**3, ' are'
    FAILED(KILN_FAILED, trim(words))
  end subroutine

end program
