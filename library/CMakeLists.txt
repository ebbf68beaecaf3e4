add_folder(library USES pipeline)
