// Creates a device with a real QNN library, whose headers are not redistributable.
//
//   qnn_device LIBRARY ADSP_LIBRARY_PATH [bad-config]
//
// The path is set with setenv(), as an app does. It prints deviceCreate's status.

#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

struct Provider {
  uint32_t backend;
  const char* name;
  uint32_t versions[6];
  uint64_t (*functions[41])();
};

struct Config {
  uint32_t option;
  void* custom;
};

int main(int argc, char** argv) {
  void* library = argc > 2 ? dlopen(argv[1], RTLD_NOW) : NULL;
  if (library == NULL) return 2;
  setenv("ADSP_LIBRARY_PATH", argv[2], 1);

  uint64_t (*get_providers)(struct Provider***, uint32_t*) =
      dlsym(library, "QnnInterface_getProviders");
  struct Provider** providers;
  uint32_t count;
  if (get_providers(&providers, &count) != 0) return 2;

  void *backend, *device;
  const struct Config unknown_option = {1234, NULL}, *configs[] = {&unknown_option, NULL};
  providers[0]->functions[1](NULL, NULL, &backend);
  const uint64_t status = providers[0]->functions[40](NULL, argc > 3 ? configs : NULL, &device);
  printf("status=%d\n", (int)(status & 0xffff));
}
