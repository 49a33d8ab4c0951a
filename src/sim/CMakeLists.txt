add_layer(sim
    SOURCES functional.cpp replay.cpp report_builder.cpp run.cpp
    USES base config report trace device host hardware)
target_compile_definitions(iommusim_sim PRIVATE IOMMUSIM_VERSION="${PROJECT_VERSION}" IOMMUSIM_BUILD_TYPE="$<CONFIG>")
