# A layer may use only layers listed before it.
foreach(layer base config report iova paging trace device host hardware sim cli)
    add_subdirectory(${layer})
endforeach()
