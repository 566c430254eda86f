"""The known causes of failures in libc, the allocators and memory."""

from __future__ import annotations

from .entry import KnownCause, Signs

CAUSES = (
    KnownCause(
        "exit-while-running",
        "use-after-free",
        "A thread locked a destroyed mutex because the process was already exiting: some code "
        "called exit() while other threads ran.",
        "Read the runtime's last lines before this, since some runtimes call exit() on a bad "
        "model or setting. Stop all threads before exit(), or call _exit().",
        "https://github.com/k2-fsa/sherpa-onnx/blob/634265c9b/sherpa-onnx/csrc/macros.h#L54",
        [
            Signs(log="called on a destroyed mutex", frame="^(exit|__cxa_finalize)$"),
            Signs(
                log="called on a destroyed mutex",
                thread="^(hwuiTask|RenderThread)",
                confidence="possible",
            ),
            Signs(frame="HandleUsingDestroyedMutex", module=r"libhwui\.so", confidence="possible"),
        ],
        broad=True,
    ),
    KnownCause(
        "destroyed-mutex",
        "use-after-free",
        "A thread used a destroyed mutex: its owner, such as a session, was released while in "
        "use, or the process was exiting.",
        "Stop its threads' work, such as an inference, and wait for it before you release the "
        "owner. Do not call exit() while threads run.",
        "https://github.com/moonshine-ai/moonshine/issues/223",
        [
            Signs(log="called on a destroyed mutex", unless=r"hwuiTask|RenderThread|libhwui\.so"),
            Signs(frame="HandleUsingDestroyedMutex", unless=r"hwuiTask|RenderThread|libhwui\.so"),
            Signs(message="mutex lock failed: Invalid argument"),
        ],
        broad=True,
    ),
    KnownCause(
        "threads-fault-together",
        "use-after-free",
        "Several threads faulted at once near address 0, as a session's workers do when it is "
        "closed, or used by a second thread, while they run.",
        "Run and close the session on one thread or under one lock, and wait for inference to end "
        "before closing.",
        "https://github.com/tensorflow/tensorflow/issues/27839",
        [
            Signs(
                signal="SIGSEGV",
                null=True,
                log=r"^libc: Fatal signal 11 .*fault addr 0x\w{1,3} in tid",
                confidence="possible",
            )
        ],
        broad=True,
    ),
    KnownCause(
        "pure-virtual-call",
        "abort",
        "A pure virtual function was called, so an object was used while it was being made or "
        "destroyed, or afterwards.",
        "Stop the workers and callbacks that use the object before you destroy it.",
        "https://github.com/aosp-mirror/platform_bionic/blob/731631f30/libc/bionic/__cxa_pure_virtual.cpp#L20",
        [
            Signs(log=("Pure virtual function called", "pure virtual method called")),
            Signs(frame="^__cxa_pure_virtual"),
        ],
    ),
    KnownCause(
        "terminate-without-exception",
        "abort",
        "std::terminate was called with no exception to report, as when a std::thread is destroyed "
        "before it is joined, or a runtime's check of a precondition fails.",
        "No catch block can stop this. Join each thread before its owner is destroyed.",
        "https://github.com/microsoft/onnxruntime/issues/32298",
        [Signs(message=r'(^|: |")terminating("|$)', unless="uncaught", confidence="possible")],
        broad=True,
    ),
    KnownCause(
        "thread-joined-twice",
        "abort",
        "{call:A pthread call} was given a thread that no longer exists, as when it is joined "
        "twice.",
        "Release each session or thread pool once, and from one thread.",
        "https://github.com/aosp-mirror/platform_bionic/blob/731631f30/libc/bionic/pthread_internal.cpp#L121",
        [Signs(log=r"invalid pthread_t 0x\w+ passed to (?P<call>pthread_\w+)?")],
    ),
    KnownCause(
        "null-file",
        "abort",
        "A file did not open, and its null FILE* went to {call:stdio}.",
        "Check fopen's result, and the file's path and permission. An asset has no path: copy it "
        "to a file, or read it with AAssetManager.",
        "https://github.com/aosp-mirror/platform_bionic/blob/731631f30/libc/stdio/local.h#L260",
        [Signs(log=r"FORTIFY: (?P<call>\w+): null FILE\*")],
    ),
    KnownCause(
        "descriptor-closed-twice",
        "abort",
        "Code closed or took a file descriptor that something else owns, and fdsan stopped it.",
        "Give the runtime its own descriptor, from dup() or detachFd(), and close each one once.",
        "https://github.com/aosp-mirror/platform_bionic/blob/731631f30/libc/bionic/fdsan.cpp#L274",
        [
            Signs(
                log=(
                    r"attempted to close file descriptor \d+, expected",
                    "double-close of file descriptor",
                    "failed to exchange ownership of file descriptor",
                )
            ),
            Signs(frame="^fdsan_error"),
        ],
    ),
    KnownCause(
        "threads-exhausted",
        "out-of-memory",
        "The process could not start a thread: it ran out of threads, thread keys or address "
        "space.",
        "Find the threads that leak. Each of a runtime's sessions has its own pool: reuse one, and "
        "close the others.",
        "https://github.com/aosp-mirror/platform_bionic/blob/731631f30/libc/bionic/pthread_create.cpp#L236",
        [
            Signs(
                log=(
                    "pthread_create failed: (couldn't allocate|clone failed)",
                    "OutOfMemoryError: pthread_create",
                    "thread constructor failed",
                    "unable to allocate necessary resources for OMP thread",
                    "cannot create thread specific key for __cxa_get_globals",
                )
            )
        ],
    ),
    KnownCause(
        "allocation-failed",
        "out-of-memory",
        "An allocation failed: the process needs more memory than it can have, as for a large "
        "model or input, or a size was garbage.",
        "Use a smaller or quantized model, input or context; map the model's file; close old "
        "sessions; and prefer a 64-bit build.",
        "https://github.com/tensorflow/tensorflow/issues/37681",
        [
            Signs(
                log=(
                    "std::bad_alloc",
                    "St9bad_alloc",
                    "Scudo ERROR: internal map failure.*(NO MEMORY|Out of memory)",
                    "Scudo ERROR: out of memory",
                    r"memory allocation of \d+ bytes failed",
                    r"couldn't reserve \d+ bytes of address space for",
                )
            )
        ],
    ),
    KnownCause(
        "allocator-fault",
        "memory-corruption",
        "The fault is inside the allocator, so the heap was damaged earlier or it was given a bad "
        "pointer; this stack is only the victim.",
        "Run with --check-heap, which needs no rebuild and stops at the access that does the "
        "damage; --why follows one pointer that --probe captures. Then try HWASan. Check "
        "buffer sizes, and that nothing is closed twice.",
        "https://github.com/RunanywhereAI/runanywhere-sdks/issues/577",
        [
            Signs(
                signal="SEGV_MAPERR|SEGV_ACCERR|^SIGSEGV$",
                frame="^(je_(free|[cm]alloc|realloc|tcache_|arena_)|ifree$"
                "|scudo::(Hybrid)?(Allocator|SizeClass)|dlfree$|_int_(free|malloc))",
                unless="stack overflow|stack pointer is",
            ),
            Signs(
                log=(
                    r"Pointer tag for 0x\w+ was truncated",
                    "passed to free: value not allocated",
                    "Scudo ERROR: misaligned pointer when",
                )
            ),
        ],
    ),
    KnownCause(
        "ubsan-misaligned",
        "misaligned-access",
        "UBSan caught an access to {address:an address}, which is not aligned for its type.",
        "Align the buffer, or memcpy the value out. If the line is in a runtime, load the model "
        "from a file and try a newer release.",
        "https://github.com/microsoft/onnxruntime/issues/27311",
        [Signs(log=r": runtime error: .*misaligned address (?P<address>0x\w+)")],
    ),
    KnownCause(
        "ubsan",
        "abort",
        "UBSan caught undefined behaviour: {what:see its message}.",
        "Fix that line, or report it to the library's owner.",
        "https://github.com/llvm/llvm-project/blob/00775e593b5e/clang/docs/UndefinedBehaviorSanitizer.rst",
        [
            Signs(
                log=(
                    r":\d+: runtime error: (?P<what>.{1,200})",
                    "ubsan: (?P<what>[a-z]+(-[a-z]+)+)",
                )
            )
        ],
        broad=True,
    ),
)
