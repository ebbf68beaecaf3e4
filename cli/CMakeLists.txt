add_folder(cli USES browser pipeline views xray simulator recorder CLI11::CLI11
  EXCEPT main.cc reference_main.cc)
target_compile_definitions(cli PRIVATE PT2CALLS_VERSION="${PROJECT_VERSION}")

add_executable(pt2calls main.cc)
target_link_libraries(pt2calls PRIVATE cli)

add_executable(pt2calls-reference reference_main.cc)
target_link_libraries(pt2calls-reference PRIVATE cli)
