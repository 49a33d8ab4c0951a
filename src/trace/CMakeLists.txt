add_layer(trace
    LIBRARIES nlohmann_json::nlohmann_json
    SOURCES
        coverage.cpp profile.cpp reuse.cpp
        binary_format.cpp capture_accesses.cpp capture_mender.cpp files.cpp ftrace.cpp replayer.cpp
        schema.cpp summary.cpp text_format.cpp
        capture_reader.cpp device_matcher.cpp dma_events.cpp ftrace_line.cpp iova_log.cpp
        operations_csv.cpp qemu_log.cpp trace_dat.cpp
    USES base config report)
