add_folder(xray USES base model symbolizer system::yaml)
