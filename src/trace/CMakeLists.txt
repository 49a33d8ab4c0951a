add_layer(trace
    LIBRARIES nlohmann_json::nlohmann_json
    SOURCES
        coverage.cpp profile.cpp reuse.cpp
        binary_format.cpp capture_accesses.cpp capture_mender.cpp files.cpp ftrace.cpp replayer.cpp
        schema.cpp summary.cpp text_format.cpp
    USES base config report)
