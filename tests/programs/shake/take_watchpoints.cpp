// Linked into a program, this takes all of the CPU's watchpoints before a debugger can.

#include <linux/hw_breakpoint.h>
#include <linux/perf_event.h>
#include <sys/syscall.h>
#include <unistd.h>

static long never_written[64];

__attribute__((constructor)) static void take_watchpoints() {
  for (long& word : never_written) {
    perf_event_attr event{};
    event.type = PERF_TYPE_BREAKPOINT;
    event.size = sizeof event;
    event.bp_type = HW_BREAKPOINT_W;
    event.bp_addr = reinterpret_cast<unsigned long>(&word);
    event.bp_len = sizeof word;
    event.exclude_kernel = event.exclude_hv = event.inherit = 1;
    if (syscall(SYS_perf_event_open, &event, 0, -1, -1, 0) < 0) return;
  }
}
