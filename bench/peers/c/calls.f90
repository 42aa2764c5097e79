subroutine fortran_launch(kernel, x, y, n, count) bind(c)
  use, intrinsic :: iso_c_binding, only: c_int
  use kiln
  implicit none
  type(kiln_kernel), value :: kernel
  type(kiln_buffer), value :: x, y
  integer(c_int), value :: n, count
  integer :: i
  do i = 1, count
    call kiln_arg(kernel, 1, real(i))
    call kiln_arg(kernel, 2, x)
    call kiln_arg(kernel, 3, y)
    call kiln_arg(kernel, 4, n)
    call kiln_launch(kernel, [1, 1, 1], [n, 1, 1])
  end do
end subroutine

subroutine fortran_allocate(device, n, count) bind(c)
  use, intrinsic :: iso_c_binding, only: c_int
  use kiln
  implicit none
  type(kiln_device), value :: device
  integer(c_int), value :: n, count
  type(kiln_buffer) :: buffer
  integer :: i
  do i = 1, count
    call kiln_alloc(device, KILN_FLOAT32, n, buffer, uninitialized=.true.)
    call kiln_free(buffer)
  end do
end subroutine

subroutine fortran_copy(buffer, host, n, up, count) bind(c)
  use, intrinsic :: iso_c_binding, only: c_float, c_int
  use kiln
  implicit none
  type(kiln_buffer), value :: buffer
  integer(c_int), value :: n, up, count
  real(c_float) :: host(n)
  integer :: i
  do i = 1, count
    if (up /= 0) then
      call kiln_upload(buffer, host)
    else
      call kiln_download(host, buffer)
    end if
  end do
end subroutine

subroutine fortran_build(device, path, length, count) bind(c)
  use, intrinsic :: iso_c_binding, only: c_char, c_int
  use kiln
  implicit none
  type(kiln_device), value :: device
  integer(c_int), value :: length, count
  character(kind=c_char) :: path(length)
  character(length) :: name
  type(kiln_program) :: program
  type(kiln_kernel) :: kernel
  integer :: i
  name = transfer(path, name)
  do i = 1, count
    call kiln_build(device, name, program)
    call kiln_get_kernel(program, 'k', kernel)
    call kiln_release_kernel(kernel)
    call kiln_release_program(program)
  end do
end subroutine
