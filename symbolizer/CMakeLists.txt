add_folder(symbolizer USES base model system::capstone system::dw system::elf system::iberty
  system::ipt system::lzma system::zstd ${CMAKE_DL_LIBS} absl::flat_hash_map)
