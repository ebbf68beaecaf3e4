add_folder(views USES pipeline xray nlohmann_json::nlohmann_json)
