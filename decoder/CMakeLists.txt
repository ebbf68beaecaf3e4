add_folder(decoder USES sideband symbolizer x86 Threads::Threads TESTS_USE simulator)
