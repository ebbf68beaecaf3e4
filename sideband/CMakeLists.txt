add_folder(sideband USES base model system::zstd absl::flat_hash_map)
