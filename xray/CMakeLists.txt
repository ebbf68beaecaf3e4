add_folder(xray USES base model)
