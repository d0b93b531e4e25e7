include(CMakeFindDependencyMacro)
find_dependency(lock2)
include(${CMAKE_CURRENT_LIST_DIR}/engineTargets.cmake)
