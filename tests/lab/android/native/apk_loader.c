// Loading a library straight out of a stored zip, as bionic's linker does and glibc's cannot.
//
// glibc loads a copy in memory. Before it relocates that copy or tells a debugger of it, each
// segment is replaced by the same bytes mapped from the APK, and the library gets bionic's name.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <unistd.h>

#include "app.h"
#include "hooks.h"

struct __attribute__((packed)) local_header {
  uint32_t magic;
  char unused[14];
  uint32_t packed_size, size;
  uint16_t name_size, extra_size;
};

static struct entry {
  char *name, copy[32];  // "x.apk!/lib/ABI/libx.so", and the path of its copy
  int apk;
  off_t start, size;
} entries[256], *end = entries;

static void read_apk(const char *path) {
  int apk = open(path, O_RDONLY | O_CLOEXEC);
  struct local_header h;
  for (off_t at = 0; pread(apk, &h, sizeof h, at) == sizeof h && h.magic == 0x04034b50; end++) {
    char name[256] = "";
    pread(apk, name, h.name_size, at + sizeof h);
    *end = (struct entry){.apk = apk, .start = at + sizeof h + h.name_size + h.extra_size, h.size};
    asprintf(&end->name, "%s!/%s", path, name);
    at = end->start + h.packed_size;
  }
}

static char *search(const char *name) {
  for (struct entry *entry = entries; entry < end; entry++) {
    if (strcmp(basename(entry->name), name)) continue;
    if (!*entry->copy) {
      int copy = memfd_create("copy", MFD_CLOEXEC);
      off_t from = entry->start;
      sendfile(copy, entry->apk, &from, entry->size);
      sprintf(entry->copy, "/proc/self/fd/%d", copy);
    }
    return entry->copy;
  }
  return (char *)name;
}

static void map_from_apk(const struct entry *entry, char *base, const ElfW(Phdr) *segment) {
  size_t page = getpagesize(), lead = segment->p_vaddr % page;
  size_t size = (segment->p_filesz + lead + page - 1) / page * page;
  char *start = base + segment->p_vaddr - lead;
  int writable = segment->p_flags & PF_W;
  int access = PROT_READ | (writable ? PROT_WRITE : 0) | (segment->p_flags & PF_X ? PROT_EXEC : 0);
  char *written = writable ? memcpy(malloc(size), start, size) : NULL;
  mmap(start, size, access, MAP_PRIVATE | MAP_FIXED, entry->apk,
       entry->start + segment->p_offset - lead);
  if (written) memcpy(start, written, size);
  free(written);
}

static void mapped(struct link_map *library) {
  for (struct entry *entry = entries; entry < end; entry++) {
    if (!*entry->copy || strcmp(entry->copy, library->l_name)) continue;
    ElfW(Ehdr) header;
    ElfW(Phdr) segment;
    char *base = (char *)library->l_addr, *reached = base;
    size_t page = getpagesize();
    pread(entry->apk, &header, sizeof header, entry->start);
    for (int i = 0; i < header.e_phnum; i++) {
      pread(entry->apk, &segment, sizeof segment, entry->start + header.e_phoff + i * sizeof segment);
      if (segment.p_type != PT_LOAD) continue;
      char *start = base + segment.p_vaddr / page * page;
      if (start > reached)  // bionic leaves the gap between segments anonymous
        mmap(reached, start - reached, PROT_NONE, MAP_PRIVATE | MAP_FIXED | MAP_ANONYMOUS, -1, 0);
      map_from_apk(entry, base, &segment);
      reached = base + (segment.p_vaddr + segment.p_memsz + page - 1) / page * page;
    }
    library->l_name = strdup(entry->name);
  }
}

void use_apks(const char *folder) {
  static const struct hooks hooks = {search, mapped};
  char text[512];
  glob_t apks;
  snprintf(text, sizeof text, "%s/*.apk", folder);
  glob(text, 0, NULL, &apks);
  for (size_t i = 0; i < apks.gl_pathc; i++) read_apk(apks.gl_pathv[i]);
  sprintf(text, "%c%lx", HOOKS_PREFIX, (unsigned long)&hooks);
  dlopen(text, RTLD_NOW);
}
