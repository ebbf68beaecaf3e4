add_folder(filters USES base model)
