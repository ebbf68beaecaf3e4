add_folder(symbolizer USES base model x86 system::capstone system::dw system::elf absl::flat_hash_map)
