! Heat spreads in a box with cold walls. Each MPI rank has a slab of it on a device, and exchanges
! its outer planes with its neighbours while the device does the inner ones. Rank 0 checks the result.
!
!   cmake -B build && cmake --build build && mpirun -n 4 build/heat
program heat
  use, intrinsic :: iso_fortran_env, only: real64
  use mpi_f08
  use kiln
  implicit none
  integer, parameter :: nx = 40, ny = 33, nz = 50, steps = 60, plane = (nx + 2)*(ny + 2)
  real(real64), parameter :: rate = 0.15_real64

  type(kiln_device) :: device
  type(kiln_device_info) :: info
  type(kiln_program) :: kernels
  type(kiln_kernel) :: diffuse
  type(kiln_buffer) :: u(0:1)
  real(real64), pointer :: halo(:), sent(:, :), received(:, :)
  real(real64), allocatable :: slab(:, :, :), whole(:, :, :)
  integer, allocatable :: before(:)
  integer :: rank, ranks, below, above, depth, step, r

  call MPI_Init()
  call MPI_Comm_rank(MPI_COMM_WORLD, rank)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks)
  if (ranks > nz) error stop 'there are more ranks than planes'
  allocate (before(0:ranks), source=[(r*nz/ranks, r=0, ranks)]) ! The planes below each rank's.
  depth = before(rank + 1) - before(rank)
  below = merge(rank - 1, MPI_PROC_NULL, rank > 0)
  above = merge(rank + 1, MPI_PROC_NULL, rank < ranks - 1)

  call kiln_open(device) ! The ranks of a node take its GPUs in turn, or else its cores.
  call kiln_build(device, 'heat.cu', kernels)
  call kiln_get_kernel(kernels, 'diffuse', diffuse)
  call kiln_alloc(device, KILN_FLOAT64, plane*(depth + 2), u(0))
  call kiln_alloc(device, KILN_FLOAT64, plane*(depth + 2), u(1))
  call kiln_alloc_host(device, 4*plane, halo)
  sent(1:plane, 1:2) => halo
  received(1:plane, 1:2) => halo(2*plane + 1:)

  slab = start(before(rank) + 1, before(rank + 1))
  call kiln_upload(u(0), slab, offset=plane)
  do step = 1, steps
    call advance(u(mod(step - 1, 2)), u(mod(step, 2)))
  end do
  call kiln_download(slab, u(mod(steps, 2)), offset=plane)

  allocate (whole(0:nx + 1, 0:ny + 1, merge(nz, 0, rank == 0)))
  call MPI_Gatherv(slab, size(slab), MPI_DOUBLE_PRECISION, whole, plane*(before(1:) - before(:ranks - 1)), plane*before, &
                   MPI_DOUBLE_PRECISION, 0, MPI_COMM_WORLD)
  call kiln_describe(device, info)
  if (rank == 0) call compare(whole, serial())
  call kiln_shutdown()
  call MPI_Finalize()

contains

  ! Some planes at the start: rough, so that no misplaced one goes unnoticed.
  function start(first, last) result(v)
    integer, intent(in) :: first, last
    real(real64), allocatable :: v(:, :, :)
    integer :: i, j, k
    allocate (v(0:nx + 1, 0:ny + 1, first:last), source=0.0_real64)
    do concurrent(i=1:nx, j=1:ny, k=first:last)
      v(i, j, k) = k + mod(7*i + 13*j*k, 17)
    end do
  end function

  subroutine advance(now, next)
    type(kiln_buffer), intent(in) :: now, next
    call kiln_download(sent(:, 1), now, offset=plane, async=.true.)
    call kiln_download(sent(:, 2), now, offset=plane*depth, async=.true.)
    call kiln_wait(device)
    call sweep(now, next, 2, depth - 1)
    ! What comes from a wall is never written, and stays 0.
    call MPI_Sendrecv(sent(:, 1), plane, MPI_DOUBLE_PRECISION, below, 0, &
                      received(:, 2), plane, MPI_DOUBLE_PRECISION, above, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE)
    call MPI_Sendrecv(sent(:, 2), plane, MPI_DOUBLE_PRECISION, above, 0, &
                      received(:, 1), plane, MPI_DOUBLE_PRECISION, below, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE)
    call kiln_upload(now, received(:, 1), async=.true.)
    call kiln_upload(now, received(:, 2), offset=plane*(depth + 1), async=.true.)
    call sweep(now, next, 1, 1)
    call sweep(now, next, depth, depth)
  end subroutine

  subroutine sweep(now, next, first, last)
    type(kiln_buffer), intent(in) :: now, next
    integer, intent(in) :: first, last
    call kiln_arg(diffuse, 1, now)
    call kiln_arg(diffuse, 2, next)
    call kiln_arg(diffuse, 3, nx)
    call kiln_arg(diffuse, 4, ny)
    call kiln_arg(diffuse, 5, first)
    call kiln_arg(diffuse, 6, last)
    call kiln_arg(diffuse, 7, rate)
    call kiln_launch_for(diffuse, [nx, ny, max(last - first + 1, 0)])
  end subroutine

  ! The same, with no MPI and no Kiln.
  function serial() result(last)
    real(real64), allocatable :: v(:, :, :), last(:, :, :)
    integer :: n
    allocate (v(0:nx + 1, 0:ny + 1, 0:nz + 1), source=0.0_real64)
    v(:, :, 1:nz) = start(1, nz)
    do n = 1, steps
      v(1:nx, 1:ny, 1:nz) = (1 - 6*rate)*v(1:nx, 1:ny, 1:nz) + rate*(v(:nx - 1, 1:ny, 1:nz) + v(2:, 1:ny, 1:nz) + &
        v(1:nx, :ny - 1, 1:nz) + v(1:nx, 2:, 1:nz) + v(1:nx, 1:ny, :nz - 1) + v(1:nx, 1:ny, 2:))
    end do
    last = v(:, :, 1:nz)
  end function

  subroutine compare(got, want)
    real(real64), intent(in) :: got(:, :, :), want(:, :, :)
    print '(i0, 3a, f0.3, a, es8.1)', ranks, ' ranks on ', info%name, ': the hottest point has ', maxval(got), &
      ', and the largest difference from the serial result is', maxval(abs(got - want))
    if (.not. all(abs(got - want) < 1e-11_real64)) error stop 'the results differ'
  end subroutine

end program
