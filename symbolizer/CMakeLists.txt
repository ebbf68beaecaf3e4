add_folder(symbolizer USES base model system::capstone system::dw system::elf system::iberty
  system::ipt absl::flat_hash_map)
