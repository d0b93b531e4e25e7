cmake_minimum_required(VERSION 3.16)
project(parent C)

if(URL)
  include(FetchContent)
  FetchContent_Declare(lock2 GIT_REPOSITORY ${URL} GIT_TAG main)
  FetchContent_MakeAvailable(lock2)
else()
  find_package(lock2 ${WANTED_VERSION} REQUIRED)
endif()

set(LINKED lock2::lock2 CACHE STRING "The target to link")
add_executable(consumer ../consumer.c)
target_link_libraries(consumer PRIVATE ${LINKED})
