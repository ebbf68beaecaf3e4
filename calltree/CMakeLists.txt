add_folder(calltree USES base model absl::flat_hash_map)
