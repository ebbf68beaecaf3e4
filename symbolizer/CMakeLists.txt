add_folder(symbolizer USES base model x86 system::capstone system::dw system::elf system::iberty
  absl::flat_hash_map)
