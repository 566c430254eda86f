CXXFLAGS ?= -g -O0
LDLIBS ?= -lXNNPACK

# Built every time, because the compiler and the library come from the environment.
.PHONY: all
all:
	mkdir -p build
	$(CXX) -std=c++17 $(CPPFLAGS) $(CXXFLAGS) main.cpp -o build/dead_allocator \
	    -Wl,--build-id=sha1 $(LDFLAGS) $(LDLIBS)
