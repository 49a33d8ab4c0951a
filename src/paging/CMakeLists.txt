add_layer(paging
    SOURCES cache_array.cpp miss_history.cpp page_table.cpp
    USES base config)
