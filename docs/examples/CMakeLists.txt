cmake_minimum_required(VERSION 3.25)
project(count_calls CXX)

find_package(pt2calls REQUIRED)
add_executable(count_calls count_calls.cc)
target_link_libraries(count_calls PRIVATE pt2calls::pt2calls)
