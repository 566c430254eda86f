// The command line of a test program: `--flag` and `--name VALUE`.
#pragma once

#include <cstring>

struct Options {
  int count;
  char** words;

  bool has(const char* flag) const { return find(flag) != 0; }

  const char* value(const char* name, const char* otherwise = nullptr) const {
    const int at = find(name);
    return at != 0 && at + 1 < count ? words[at + 1] : otherwise;
  }

 private:
  int find(const char* word) const {
    for (int at = 1; at < count; ++at) {
      if (std::strcmp(words[at], word) == 0) return at;
    }
    return 0;
  }
};
