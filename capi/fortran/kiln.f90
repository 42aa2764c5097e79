! Kiln for Fortran. docs/c-and-fortran.md describes it.
module kiln
  implicit none
end module kiln
