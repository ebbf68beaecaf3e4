add_folder(analysis USES base model filters absl::flat_hash_map)
