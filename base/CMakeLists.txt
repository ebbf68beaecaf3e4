add_folder(base USES fmt::fmt)
