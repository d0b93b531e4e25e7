# The library alone, for FetchContent, add_subdirectory and find_package. meson builds everything else.
cmake_minimum_required(VERSION 3.16)

file(STRINGS include/lock2/version.h version REGEX "^#define LOCK2_VERSION_[A-Z]+ [0-9]+")
list(TRANSFORM version REPLACE ".* " "")
list(JOIN version . version)
file(STRINGS include/lock2/version.h abi_version REGEX "^#define LOCK2_ABI_VERSION ")
list(TRANSFORM abi_version REPLACE ".* " "")
project(lock2 VERSION ${version} LANGUAGES C CXX)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS include/lock2/version.h)

set(LOCK2_PARKING auto CACHE STRING "How to put a thread to sleep on a POSIX system: auto, futex, semaphore or pthread")
set(LOCK2_PLATFORM_FILE "" CACHE FILEPATH "Your own definitions for platform/platform.hpp, in place of the built-in ones")
# On in a subproject too: a library that exports its targets can only link ones that are exported.
option(LOCK2_INSTALL "Install and export the library and its headers" ON)

if(CMAKE_SOURCE_DIR STREQUAL PROJECT_SOURCE_DIR AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()

add_library(lock2)
add_library(lock2::lock2 ALIAS lock2)

function(lock2_add_sources list)
  file(STRINGS ${list} sources)
  target_sources(lock2 PRIVATE ${sources})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${list})
endfunction()

lock2_add_sources(sources.txt)
if(LOCK2_PLATFORM_FILE)
  target_sources(lock2 PRIVATE "${LOCK2_PLATFORM_FILE}")
  target_compile_definitions(lock2 PRIVATE LOCK2_CUSTOM_PLATFORM)
elseif(WIN32)
  lock2_add_sources(platform/windows/sources.txt)
  target_link_libraries(lock2 PRIVATE synchronization)
else()
  if(LOCK2_PARKING MATCHES "^(futex|semaphore|pthread)$")
    set(parking ${LOCK2_PARKING})
  elseif(NOT LOCK2_PARKING STREQUAL "auto")
    message(FATAL_ERROR "LOCK2_PARKING must be auto, futex, semaphore or pthread, not '${LOCK2_PARKING}'")
  elseif(CMAKE_SYSTEM_NAME MATCHES "Linux|Android")
    set(parking futex)
  else()
    set(parking pthread)
  endif()
  lock2_add_sources(platform/posix/sources.txt)
  target_sources(lock2 PRIVATE platform/park/${parking}.cpp)
  target_link_libraries(lock2 PRIVATE -pthread)
endif()

include(GNUInstallDirs)
target_include_directories(lock2
  PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>
  PRIVATE ${PROJECT_SOURCE_DIR})
set_target_properties(lock2 PROPERTIES
  CXX_STANDARD 20 CXX_STANDARD_REQUIRED ON CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON
  POSITION_INDEPENDENT_CODE ON UNITY_BUILD OFF DEFINE_SYMBOL LOCK2_BUILDING_SHARED SOVERSION ${abi_version})
if(NOT MSVC)
  target_compile_options(lock2 PRIVATE -fno-exceptions -fno-rtti -fno-threadsafe-statics -fasynchronous-unwind-tables
    -ffunction-sections -fdata-sections "-include${PROJECT_SOURCE_DIR}/platform/libc_only.h")
endif()
if(BUILD_SHARED_LIBS AND NOT WIN32 AND NOT APPLE)
  target_compile_options(lock2 PRIVATE -fno-semantic-interposition)
  target_link_options(lock2 PRIVATE -Wl,--as-needed -static-libgcc)
endif()

if(LOCK2_INSTALL)
  set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/lock2)
  set(VERSION ${PROJECT_VERSION})
  set(POINTER_SIZE ${CMAKE_SIZEOF_VOID_P})
  configure_file(packaging/lock2ConfigVersion.cmake.in lock2ConfigVersion.cmake @ONLY)
  install(TARGETS lock2 EXPORT lock2)
  install(EXPORT lock2 NAMESPACE lock2:: FILE lock2Config.cmake DESTINATION ${package_dir})
  export(EXPORT lock2 NAMESPACE lock2:: FILE lock2Config.cmake)
  install(FILES ${PROJECT_BINARY_DIR}/lock2ConfigVersion.cmake DESTINATION ${package_dir})
  install(DIRECTORY include/lock2 TYPE INCLUDE)
endif()
