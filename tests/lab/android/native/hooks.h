// What app_process asks of glibc's loader, through the audit module.
#include <link.h>

// app_process hands these over by loading a library named HOOKS_PREFIX and their address in hex.
#define HOOKS_PREFIX '@'

struct hooks {
  char *(*search)(const char *name);
  void (*mapped)(struct link_map *library);
};
