add_folder(analysis USES base model filters symbolizer absl::flat_hash_map)
