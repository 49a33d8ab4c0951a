add_layer(report
    SOURCES json.cpp metrics.cpp render.cpp table.cpp timeline.cpp verdict.cpp
    USES base config
    LIBRARIES nlohmann_json::nlohmann_json)
