add_folder(views USES pipeline nlohmann_json::nlohmann_json)
