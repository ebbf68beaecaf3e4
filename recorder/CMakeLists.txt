add_folder(recorder USES simulator filters)
