add_layer(iova
    SOURCES
        allocator.cpp call_log.cpp range_tree.cpp
        contiguous.cpp
        eiovar.cpp
        linux.cpp
        rbtree.cpp
    USES base config report)
