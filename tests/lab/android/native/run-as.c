// A double for run-as. It is setuid, really takes the app's uid, and refuses in run-as.cpp's words.
#define _GNU_SOURCE
#include <errno.h>
#include <error.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { SHELL = 2000, FIRST_APP = 10000, USER_RANGE = 100000 };

static int look_up(const char *package, unsigned *uid, int *debuggable) {
  FILE *list = fopen("/data/system/packages.list", "re");
  char name[256];
  while (list && fscanf(list, "%255s %u %d", name, uid, debuggable) == 3)
    if (!strcmp(name, package)) return 1;
  return 0;
}

static void check_folder(const char *folder, unsigned uid) {
  struct stat found;
  if (lstat(folder, &found)) error(1, errno, "couldn't stat %s", folder);
  if (found.st_uid != uid)
    error(1, 0, "%s has wrong owner: %d/%d, not %d", folder, found.st_uid, found.st_gid, uid);
  if (found.st_mode & (S_IROTH | S_IWOTH))
    error(1, 0, "%s readable or writable by others: %o", folder, found.st_mode);
}

int main(int argc, char **argv) {
  if (argc < 2) error(1, 0, "usage: run-as <package-name> [--user <uid>] <command> [<args>]");
  if (getuid() != SHELL && getuid() != 0)
    error(1, 0, "only 'shell' or 'root' users can run this program");
  const char *package = argv[1];
  int has_user = argc >= 4 && !strcmp(argv[2], "--user");
  int user = has_user ? atoi(argv[3]) : 0, debuggable;
  char **command = argv + (has_user ? 4 : 2), *folder;
  unsigned uid;
  if (!look_up(package, &uid, &debuggable)) error(1, 0, "unknown package: %s", package);
  if (uid < FIRST_APP) error(1, 0, "package not an application: %s", package);
  if (!debuggable) error(1, 0, "package not debuggable: %s", package);
  uid += user * USER_RANGE;
  if (asprintf(&folder, "/data/user/%d/%s", user, package) < 0) return 1;
  check_folder(folder, uid);
  if (setresgid(uid, uid, uid) || setresuid(uid, uid, uid) || chdir(folder))
    error(1, errno, "couldn't chdir to package's data directory '%s'", folder);
  setenv("HOME", folder, 1);
  setenv("PATH", "/system/bin", 1);
  if (*command) execvp(*command, command);
  else execlp("sh", "sh", NULL);
  error(1, errno, "exec failed for %s", *command ? *command : "sh");
}
