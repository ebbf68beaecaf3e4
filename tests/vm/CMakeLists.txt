add_library(vm-trace-unit MODULE EXCLUDE_FROM_ALL branch_kind.cc packet_writer.cc plugin.cc
  trace_unit.cc)
target_link_libraries(vm-trace-unit PRIVATE project_options)
