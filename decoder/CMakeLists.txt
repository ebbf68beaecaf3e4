add_folder(decoder USES sideband symbolizer Threads::Threads)
