add_layer(report
    SOURCES json.cpp metrics.cpp render.cpp table.cpp verdict.cpp
    USES base config
    LIBRARIES nlohmann_json::nlohmann_json)
