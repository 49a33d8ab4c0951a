add_layer(device
    SOURCES ring.cpp settings.cpp
    USES base config trace)
