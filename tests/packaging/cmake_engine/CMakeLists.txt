cmake_minimum_required(VERSION 3.16)
project(engine C)

include(FetchContent)
FetchContent_Declare(lock2 GIT_REPOSITORY ${URL} GIT_TAG main)
FetchContent_MakeAvailable(lock2)

add_library(engine ../plugin.c)
target_link_libraries(engine PUBLIC lock2::lock2)

install(TARGETS engine EXPORT engine)
export(EXPORT engine NAMESPACE engine:: FILE engineTargets.cmake)
install(EXPORT engine NAMESPACE engine:: FILE engineTargets.cmake DESTINATION lib/cmake/engine)
install(FILES engineConfig.cmake DESTINATION lib/cmake/engine)
