# scripts/slow-tests builds and runs these. ctest does not know them.
file(GLOB sources CONFIGURE_DEPENDS *_test.cc)
add_executable(slow_test EXCLUDE_FROM_ALL ${sources})
target_link_libraries(slow_test PRIVATE test_support reader GTest::gmock GTest::gtest_main)
target_compile_options(slow_test PRIVATE -O1)
set_target_properties(slow_test PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
add_dependencies(slow_test pt2calls pt2calls-qemu vm-trace-unit)
