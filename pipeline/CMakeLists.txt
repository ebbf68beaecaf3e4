add_folder(pipeline USES inputs decoder calltree filters)
