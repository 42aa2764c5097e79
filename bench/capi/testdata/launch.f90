subroutine launch_from_fortran(kernel, x, y, n, count) bind(c)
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
