add_folder(base USES fmt::fmt system::xxhash Threads::Threads)
