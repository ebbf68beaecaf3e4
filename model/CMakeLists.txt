add_folder(model)
