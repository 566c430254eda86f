// ART's side of Java debugging, toward the phone's real adbd. It answers every command with success.
#define _GNU_SOURCE
#include <pthread.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "app.h"

static _Atomic int connected, debugging;

static int next_debugger(int control) {
  char byte, room[CMSG_SPACE(sizeof(int))];
  struct iovec data = {&byte, 1};
  struct msghdr message = {
      .msg_iov = &data, .msg_iovlen = 1, .msg_control = room, .msg_controllen = sizeof room};
  return recvmsg(control, &message, 0) > 0 ? *(int *)CMSG_DATA(CMSG_FIRSTHDR(&message)) : -1;
}

static void *serve(void *link) {
  int debugger = (intptr_t)link;
  unsigned char packet[14];
  if (recv(debugger, packet, 14, MSG_WAITALL) == 14 && !memcmp(packet, "JDWP-Handshake", 14)) {
    send(debugger, packet, 14, MSG_NOSIGNAL);
    while (recv(debugger, packet, 11, MSG_WAITALL) == 11) {
      debugging = 1;  // as in ART, the handshake alone does not count
      send(debugger, "\0\0\0\13\0\0\0\1\0\307\1", 11, MSG_NOSIGNAL);  // a DDM chunk, to be skipped
      memcpy(packet + 8, "\x80\0\0", 3);
      send(debugger, packet, 11, MSG_NOSIGNAL);
    }
  }
  close(debugger);
  connected = debugging = 0;
  return NULL;
}

static void *offer(void *unused) {
  // adb's libs/adbconnection/include/adbconnection/process_info.h, of Android 14.
  struct {
    uint64_t pid;
    char debuggable, profileable;
    int32_t arch_length;
    char arch[16];
  } self = {getpid(), 1, 0, 5, "arm64"};
  struct sockaddr_un address = {AF_UNIX, "\0jdwp-control"};
  for (;; usleep(200000)) {
    int control = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    if (!connect(control, (void *)&address, offsetof(struct sockaddr_un, sun_path) + 13))
      send(control, &self, sizeof self, MSG_NOSIGNAL);
    for (int debugger; (debugger = next_debugger(control)) >= 0;) {
      pthread_t thread;
      if (connected++) close(debugger);  // ART drops a second debugger
      else pthread_create(&thread, NULL, serve, (void *)(intptr_t)debugger);
    }
    close(control);
  }
}

void start_jdwp(void) {
  pthread_t thread;
  pthread_create(&thread, NULL, offer, NULL);
  pthread_setname_np(thread, "ADB-JDWP Connec");
}

void wait_for_debugger(void) {
  while (!debugging) usleep(200000);
}
