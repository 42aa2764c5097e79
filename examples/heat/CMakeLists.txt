# Set CMAKE_PREFIX_PATH to where Kiln is installed, and run the program from this folder, which has heat.cu.
cmake_minimum_required(VERSION 3.16)
project(heat Fortran)
find_package(Kiln REQUIRED)
find_package(MPI REQUIRED)
add_executable(heat heat.f90)
target_link_libraries(heat Kiln::fortran MPI::MPI_Fortran)
