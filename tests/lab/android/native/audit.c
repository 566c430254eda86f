// An rtld-audit module with no libc of its own. It passes the loader's events to app_process.
#define _GNU_SOURCE
#include "hooks.h"

static const struct hooks *hooks;

unsigned la_version(unsigned version) { return version; }

char *la_objsearch(const char *name, uintptr_t *cookie, unsigned stage) {
  if (*name != HOOKS_PREFIX) return hooks && stage == LA_SER_ORIG ? hooks->search(name) : (char *)name;
  uintptr_t address = 0;
  while (*++name) address = address << 4 | (*name <= '9' ? *name - '0' : *name - 'a' + 10);
  hooks = (const struct hooks *)address;
  return 0;
}

unsigned la_objopen(struct link_map *library, Lmid_t space, uintptr_t *cookie) {
  if (hooks) hooks->mapped(library);
  return 0;
}
