ifndef ORT_LIBRARY
$(error Set ORT_LIBRARY to the full path of a libonnxruntime.so with the XNNPACK provider, and ORT_INCLUDE to the folder of its headers)
endif
ORT_INCLUDE ?= /usr/include/onnxruntime
CXXFLAGS ?= -g -O2

# Built every time, because the compiler and the library come from the environment.
.PHONY: all
all:
	mkdir -p build
	$(CXX) -std=c++17 -pthread -I"$(ORT_INCLUDE)" $(CPPFLAGS) $(CXXFLAGS) main.cpp \
	    -o build/session_race -Wl,--build-id=sha1 -Wl,--allow-shlib-undefined \
	    $(LDFLAGS) "$(ORT_LIBRARY)"
