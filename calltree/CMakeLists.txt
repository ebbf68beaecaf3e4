add_folder(calltree USES model absl::flat_hash_map)
