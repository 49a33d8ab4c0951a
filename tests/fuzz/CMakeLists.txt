# Only the layers that parse, so that the build is short and the fuzzer has no SystemC in it.
add_executable(iommusim_fuzz parsers.cpp)
target_link_libraries(iommusim_fuzz PRIVATE iommusim_base iommusim_config iommusim_report iommusim_iova iommusim_trace)
target_link_options(iommusim_fuzz PRIVATE -fsanitize=fuzzer)
