add_layer(trace
    SOURCES
        binary_format.cpp capture_accesses.cpp capture_mender.cpp files.cpp ftrace.cpp replayer.cpp
        schema.cpp summary.cpp text_format.cpp
        # What a trace shows
        coverage.cpp profile.cpp reuse.cpp
    USES base config report
    LIBRARIES nlohmann_json::nlohmann_json)
