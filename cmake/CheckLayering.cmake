# Script: fails if one of FILES includes a project header from a layer that is not in ALLOWED.
cmake_minimum_required(VERSION 3.22)

foreach(file IN LISTS FILES)
    file(STRINGS ${file} includes REGEX "^#include \"")
    foreach(include IN LISTS includes)
        string(REGEX REPLACE "^#include \"(iommusim/)?([^/]*)/.*" "\\2" layer "${include}")
        if(NOT layer IN_LIST ALLOWED)
            message(FATAL_ERROR "${file}: ${include} reaches outside the layers it may use: ${ALLOWED}")
        endif()
    endforeach()
endforeach()
