add_folder(pipeline USES decoder calltree filters)
