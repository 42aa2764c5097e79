# Defines Kiln::kiln, and in a project that has Fortran, Kiln::fortran: the module, built by that project's compiler.
get_filename_component(_kiln_prefix "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)

if(NOT TARGET Kiln::kiln)
  add_library(Kiln::kiln SHARED IMPORTED)
  set_target_properties(Kiln::kiln PROPERTIES
    IMPORTED_LOCATION "${_kiln_prefix}/lib/libkiln.so.0"
    IMPORTED_SONAME libkiln.so.0
    INTERFACE_INCLUDE_DIRECTORIES "${_kiln_prefix}/include")
endif()

if(CMAKE_Fortran_COMPILER_LOADED AND NOT TARGET Kiln::fortran)
  add_library(kiln_fortran STATIC EXCLUDE_FROM_ALL "${_kiln_prefix}/include/kiln.f90")
  set_target_properties(kiln_fortran PROPERTIES
    Fortran_MODULE_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}/kiln_fortran_modules"
    POSITION_INDEPENDENT_CODE ON)
  target_include_directories(kiln_fortran INTERFACE "${CMAKE_CURRENT_BINARY_DIR}/kiln_fortran_modules")
  target_link_libraries(kiln_fortran PUBLIC Kiln::kiln)
  add_library(Kiln::fortran ALIAS kiln_fortran)
endif()

unset(_kiln_prefix)
