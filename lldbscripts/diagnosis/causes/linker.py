"""The known causes of failures in the dynamic linker, and in starting a program."""

from __future__ import annotations

from .entry import KnownCause, Signs

_LOADING = "call_constructors|call_array|do_dlopen|^JNI_OnLoad$"

CAUSES = (
    KnownCause(
        "symbol-of-newer-android",
        "bad-library",
        "The library needs {symbol:a symbol of libc}, which this device lacks: it was built for a "
        "newer Android version.",
        "Use a release that is built for your minSdk, rebuild with a lower ANDROID_PLATFORM, or "
        "raise minSdk.",
        "https://github.com/google-ai-edge/mediapipe/issues/1224",
        [
            Signs(
                log=(
                    'cannot locate symbol "(?P<symbol>__register_atfork|stderr|stdout|stdin'
                    '|posix_madvise|__f?write_chk|getifaddrs)"',
                    'cannot locate symbol "(?P<symbol>strto[df]_l|nl_langinfo|__sendto_chk'
                    '|aligned_alloc|getentropy|getrandom)"',
                    'cannot locate symbol "(?P<symbol>glob|iconv_open|posix_spawn|memfd_create'
                    '|pthread_cond_clockwait|backtrace)"',
                    'cannot locate symbol "(?P<symbol>pthread_[gs]etaffinity_np|wcsnrtombs)"',
                    'cannot locate symbol "(?P<symbol>localeconv|s?rand|atof|strtof|signal'
                    r'|sigemptyset|stpcpy|log2f?|reallocarray|__\w+_chk)"',
                    'cannot locate symbol "(?P<symbol>A(HardwareBuffer|NeuralNetworks'
                    r'|SharedMemory|Trace|Thermal)\w+|vk\w+2)"',
                    'cannot locate symbol "(?P<symbol>f(open|seeko|tello)64|p(read|write)v|statx'
                    r'|__system_property_(read_callback|wait)|pthread_(getname_np|barrier_\w+))"',
                    'cannot locate symbol "(?P<symbol>rand_r|in6addr_any|mempcpy|strchrnul|fmemopen'
                    r'|open_memstream|get_nprocs|mallopt|timespec_get|__aeabi_mem\w+)"',
                    r'cannot locate symbol "(?P<symbol>(str|wcs)tou?[dfl]_l|f\w+_unlocked|iconv\w*'
                    r'|backtrace_\w+|posix_spawn\w+|pthread_spin_\w+|__cxa_thread_atexit_impl)"',
                    'UnsatisfiedLinkError.*library "(?P<symbol>lib(vulkan|neuralnetworks|aaudio'
                    r'|nativewindow|camera2ndk)\.so)" not found',
                )
            )
        ],
    ),
    KnownCause(
        "termux-library-mismatch",
        "bad-library",
        "A library that this Termux program loaded lacks {symbol}: LD_LIBRARY_PATH put Android's "
        "copy before Termux's, or the packages are of different ages.",
        "Unset LD_LIBRARY_PATH, or put $PREFIX/lib first in it. Then run `pkg upgrade`, and build "
        "again.",
        "https://github.com/termux/termux-app/issues/2148",
        [
            Signs(
                log=r'CANNOT LINK EXECUTABLE.*cannot locate symbol "(?P<symbol>_[_Z]\w+)"'
                r' referenced by "/data/data/com\.termux/'
            ),
            Signs(
                log=r'Error: dlopen failed: cannot locate symbol "(?P<symbol>_Z\w+)"'
                r' referenced by "/data/data/com\.termux/files/usr/'
            ),
        ],
    ),
    KnownCause(
        "python-module-not-linked",
        "bad-library",
        "A Python extension needs {symbol} and is not linked to libpython, as it must be on "
        "Android.",
        "Build it again with `LDFLAGS=-lpython3.N pip install --no-cache-dir`, or add that library "
        "with `patchelf --add-needed`.",
        "https://github.com/termux/termux-packages/issues/21188",
        [Signs(log=r'cannot locate symbol "(?P<symbol>_?Py[A-Za-z]*_\w+)"')],
    ),
    KnownCause(
        "symbol-of-newer-libcxx",
        "bad-library",
        "The libc++_shared.so that was loaded lacks {symbol:a symbol}, so it is from another NDK "
        "version than the library that needs it.",
        "Package the newest libc++_shared.so (pickFirst may take an older one), or build "
        "everything with one NDK.",
        "https://github.com/android/ndk/issues/1639",
        [
            Signs(
                log=(
                    'cannot locate symbol "(?P<symbol>__emutls_get_address'
                    '|__cxa_init_primary_exception)"',
                    r'cannot locate symbol "(?P<symbol>_Z(T[VTI])?N?K?St6__ndk1\w+)"',
                    r'cannot locate symbol "(?P<symbol>_Unwind_\w+|__gxx_personality_v0)"',
                )
            )
        ],
    ),
    KnownCause(
        "symbol-of-compiler-runtime",
        "bad-library",
        "The library was linked without the compiler's runtime, which has {symbol:a helper that "
        "it calls}.",
        "Build it with a supported NDK and link with that NDK's clang, with -Wl,--no-undefined. "
        "For __kmpc or omp symbols, link with -fopenmp -static-openmp.",
        "https://github.com/homuler/MediaPipeUnityPlugin/issues/901",
        [
            Signs(
                log=(
                    r'cannot locate symbol "(?P<symbol>__((aarch64|aeabi|atomic)_\w+'
                    r'|\w+tf[23]))"',
                    r'cannot locate symbol "(?P<symbol>__isOSVersionAtLeast|__kmpc_\w+|omp_\w+)"',
                )
            )
        ],
    ),
    KnownCause(
        "symbol-not-found",
        "bad-library",
        "The linker did not find {symbol:a symbol that is needed}: the library that has it is "
        "missing, is of another version, or is no dependency of the one that needs it.",
        "Take all of the runtime's libraries from one release, and look for a second copy in the "
        "APK. Check that `readelf -d` lists the exporting library as NEEDED; on Android it is not "
        "enough to load it first. If the symbol is Android's, the library needs a newer API level.",
        "https://github.com/aosp-mirror/platform_bionic/blob/731631f30/linker/linker_relocate.cpp#L123",
        [
            Signs(
                log=(
                    'cannot locate symbol "(?P<symbol>[^"]+)"',
                    r"(symbol lookup error|ImportError): .*undefined symbol: (?P<symbol>\w+)",
                    r"Failed to load shared library .{0,1000}undefined symbol: (?P<symbol>\w+)",
                    r"Failed to lookup symbol '(?P<symbol>\w+)'",
                    "EntryPointNotFoundException: (Unable to find an entry point named ')?"
                    r"(?P<symbol>\w+)",
                )
            )
        ],
        broad=True,
    ),
    KnownCause(
        "library-for-another-system",
        "bad-library",
        "A library was built for another CPU or system than this process.",
        "Put the Android build for each ABI in its own folder; a Linux build does not load. A "
        "Skel.so is code for the DSP, and must not go to System.loadLibrary.",
        "https://github.com/aosp-mirror/platform_bionic/blob/731631f30/linker/linker_phdr.cpp#L270",
        [
            Signs(
                log=(
                    '" is (32|64)-bit instead of (32|64)-bit',
                    r'" is for EM_\w+ \(\d+\) instead of',
                    '" has unexpected e_machine',
                    r'library "(lib(c|m|dl|rt|pthread|gcc_s|stdc\+\+)'
                    r'|ld-linux[\w-]*)\.so\.\d" not found',
                )
            ),
            Signs(
                log=r'UnsatisfiedLinkError.*library "lib[\w+-]+\.so(\.\d+)+" not found:'
                " needed by",
                confidence="possible",
            ),
        ],
    ),
    KnownCause(
        "vendor-library-hidden",
        "bad-library",
        "The process may not load the vendor's {library:OpenCL library}: from target SDK 31 an "
        "app must declare it, and some devices lack it or keep it private.",
        'Add <uses-native-library android:name="{library:libOpenCL.so}" '
        'android:required="false"/> inside <application>, and fall back to the CPU. Do not copy '
        "the vendor's file into the APK.",
        "https://github.com/SaschaWillems/OpenCLCapsViewer/issues/16",
        [
            Signs(
                log=(
                    r'library "(?P<library>lib(OpenCL|[ac]dsprpc)\.so)" not found: needed by',
                    'UnsatisfiedLinkError.*library "(?P<library>lib(OpenCL'
                    r'|[ac]dsprpc)\.so)" not found',
                    r'LinkError.*/vendor/\S*?(?P<library>[^"/]+)".* needed .*not accessible',
                    r'library "(?P<library>lib(GLES_mali|vndksupport)\.so)" not found: needed by',
                    # A copy of the vendor's file, which needs the system's private libraries.
                    r'library "(?!libc\+\+_shared)\S+" not found: needed by /data/app/\S*/'
                    r"(?P<library>lib(OpenCL|[ac]dsprpc)\.so)",
                )
            ),
            Signs(
                log=(
                    r'library "(?P<library>lib(OpenCL|[ac]dsprpc|vndksupport)\.so)" not found'
                    r"(?!\. Trying ICD)",
                    "Can not open OpenCL library on this device",
                    "OpenCL library not loaded",
                    "Failed to load OpenCL library(?!.*Trying ICD)",
                    "CL ERROR CODE : -1001",
                    "Cannot open libOpenCL",
                    "OpenCL init error, fallback",
                    "is false: No OpenCL device",
                    "Failed to open libCB from libOpenCL",
                ),
                unless="Falling back to|Initialized Open(CL|GL)",
                confidence="possible",
            ),
            Signs(
                log=r'/vendor/\S*?(?P<library>libOpenCL\.so)".* is not accessible for the'
                " namespace",
                unless="Falling back to|Initialized Open(CL|GL)",
                confidence="possible",
            ),
        ],
    ),
    KnownCause(
        "libcxx-not-packaged",
        "bad-library",
        "A library needs the NDK's {library:shared runtime}, which is not packaged beside it.",
        "Copy it from the NDK for each ABI, or link it statically (ANDROID_STL=c++_static, "
        "-static-openmp).",
        "https://github.com/google-ai-edge/mediapipe/issues/5134",
        [Signs(log=r'library "(?P<library>lib(c\+\+_shared|omp)\.so)" not found')],
    ),
    KnownCause(
        "system-library-private",
        "bad-library",
        "The linker found {library:a library} only among the system's own, which an app may not "
        "load.",
        "Package your own copy in the APK. A system app needs it extracted into its own lib "
        "folder.",
        "https://github.com/alibaba/MNN/issues/150",
        [
            Signs(
                log=r'LinkError.*"/(system|apex)\S*/(?P<library>[^"/]+)" needed .*not accessible',
                unless="/vendor/",
            )
        ],
    ),
    KnownCause(
        "library-not-on-path",
        "bad-library",
        "The program needs {library:a library}, which is in no folder that the linker searches.",
        "Copy it, and all that it links, beside the program, and set LD_LIBRARY_PATH to that "
        "folder. In Termux, install the package that has it.",
        "https://github.com/ggml-org/llama.cpp/issues/8436",
        [
            Signs(
                log=(
                    'CANNOT LINK EXECUTABLE.*library "(?P<library>[^"]+)" not found',
                    r"error while loading shared libraries: (?P<library>\S+): cannot open",
                    r'library "(?P<library>[^"]+)" not found: needed by /data/data/com\.termux/',
                )
            )
        ],
    ),
    KnownCause(
        "library-needed-by-path",
        "bad-library",
        "A library asks for {library} by its path on the build machine, as it does when that "
        "dependency has no SONAME.",
        "Link the dependency with -Wl,-soname,NAME, or set IMPORTED_NO_SONAME on its CMake target, "
        "and build again. `readelf -d` shows the NEEDED names.",
        "https://github.com/aosp-mirror/platform_bionic/blob/363a4ce4f/android-changes-for-ndk-developers.md",
        [
            Signs(
                log=r'dlopen failed: library "(/Users/|/home/|[A-Z]:[/\\]|(\.\./){2})'
                r'[^"]*?(?P<library>[\w.+-]+)" not found'
            )
        ],
    ),
    KnownCause(
        "library-not-packaged",
        "bad-library",
        "{library:A library} is not in the APK for this device's ABI.",
        "List lib/ABI/ in the APK, and add the library and all that it links; x86 emulators and "
        "32-bit phones are often left out. Install all of a bundle's splits, and take JNA as an "
        "@aar.",
        "https://github.com/google-ai-edge/mediapipe/issues/5134",
        [
            Signs(
                log=(
                    r'UnsatisfiedLinkError(:?\n)?.*library "(?P<library>[^"]+)(?<!\.\d)" not found',
                    r"LinkError.*dlopen failed: library '?(?P<library>[\w.+-]+\.so)'? not found",
                    r"LinkError.*couldn't find (DSO to load: |.)(?!.*caused by)"
                    r"(?P<library>lib[\w.+-]+)",
                    'Failed to load dynamic library.*library "(?P<library>[^"]+)" not found',
                    "Failed to load dynamic library.*Library '(?P<library>[^']+)' not found",
                    r"Unable to load library \S+:\s+dlopen failed: library "
                    r'"(?P<library>\S+)" not found',
                    r"\(com/sun/jna/android\S+/(?P<library>libjnidispatch\.so)\) not found",
                    r"Could not find '(?P<library>lib\S+\.so)'\. Looked for: \[",  # ReLinker
                )
            ),
            Signs(
                # Unity tries a name with a second "lib" before the right one.
                log=r'dlopen failed: library "(?!liblib)(?P<library>[^"]+)" not found'
                r"(?!\. Trying ICD)",
                unless="Falling back to|Initialized Open(CL|GL)",
                confidence="possible",
            ),
        ],
        broad=True,
    ),
    KnownCause(
        "library-damaged",
        "bad-library",
        "A .so file is empty, cut short or not a library.",
        "Compare its size and hash with the release's. The magic 76657273 is a Git LFS pointer: "
        "run `git lfs pull`.",
        "https://github.com/aosp-mirror/platform_bionic/blob/731631f30/linker/linker_phdr.cpp#L259",
        [
            Signs(
                log=(
                    "has bad ELF magic",
                    "is too small to be an ELF executable",
                    "file offset for the library .* >= file size",
                    "has invalid ([sp]hdr offset/size|offset/size of|e_phnum)",
                    "has no (loadable segments|section headers)",
                    "invalid ELF file .* past end of file",
                    r"\.dynamic section header was not found",
                )
            )
        ],
    ),
    KnownCause(
        "library-text-relocations",
        "bad-library",
        "A library has text relocations, which Android refuses from target SDK 23 on.",
        "Build all of its code, assembly too, as position-independent, or leave that ABI out.",
        "https://github.com/DoubangoTelecom/ultimateMRZ-SDK/issues/51",
        [Signs(log="dlopen failed: .*has text relocations")],
    ),
    KnownCause(
        "library-tls-model",
        "bad-library",
        "A library's thread-local variables are of a kind that this linker cannot load: "
        "initial-exec ones, or ELF TLS before Android 10.",
        "Build it with the NDK for your minSdk, and without the initial-exec TLS model.",
        "https://github.com/mjansson/rpmalloc/issues/332",
        [
            Signs(
                log=(
                    "TLS symbol .* using IE access model",
                    r"dlopen failed: .*unknown reloc type 17\b",
                )
            )
        ],
    ),
    KnownCause(
        "page-size-16k",
        "bad-library",
        "A library that is aligned to 4 KB was loaded on a device with 16 KB pages.",
        "Update the runtime to a release that supports 16 KB pages, or relink it with "
        "-Wl,-z,max-page-size=16384 and -Wl,-z,common-page-size=16384. `adb shell getconf "
        "PAGE_SIZE` prints the device's page size.",
        "https://github.com/tensorflow/hub/issues/916",
        [
            Signs(log=r"program alignment \(\d+\) cannot be smaller than system page size"),
            Signs(signal="SEGV_ACCERR", device="16k", frame=_LOADING),
            # The paste may lack the dump's page size. Android 15 was the first with 16 KB.
            Signs(signal="SEGV_ACCERR", device=":1[5-9]/", frame=_LOADING, confidence="possible"),
            Signs(  # JNA's, which Vosk uses, in a text with no fingerprint
                signal="SEGV_ACCERR",
                device="^$",
                top="^JNI_OnLoad$",
                module="libjnidispatch",
                confidence="possible",
            ),
            Signs(log="empty/missing DT_HASH/DT_GNU_HASH in", confidence="possible"),
            Signs(signal="SEGV_ACCERR", device="16k", module="/linker64$", confidence="possible"),
            Signs(
                log=("LOAD segments? not aligned", "libraries are not 16 KB aligned"),
                confidence="possible",
            ),
        ],
    ),
    KnownCause(
        "protobuf-twice",
        "bad-library",
        "Two libraries share one protobuf runtime, though they were built for different versions "
        "of it or hold the same .proto file.",
        "Link protobuf statically into the one library that uses it, and hide its symbols with "
        "-Wl,--exclude-libs,ALL.",
        "https://github.com/microsoft/onnxruntime/issues/4026",
        [
            Signs(
                log=(
                    r"compiled against version \S+ of the Protocol Buffer runtime",
                    r"File already exists in database: \S+\.proto",
                )
            )
        ],
    ),
    KnownCause(
        "plugin-not-loaded",
        "bad-library",
        "The native plug-in {library:library} is not in the APK for this ABI, or a library that "
        "it needs is not.",
        "Build it for Android and the ABIs in the player settings, and package what it links, "
        "such as libc++_shared.so. A `dlopen failed` line in logcat names what is missing.",
        "https://github.com/homuler/MediaPipeUnityPlugin/issues/377",
        [
            Signs(
                log="DllNotFoundException(: '?| \")(Unable to load (DLL"
                r"|shared library) )?'?(?P<library>[\w.+-]+)",
                unless='dlopen failed: (cannot locate|")',
            )
        ],
        broad=True,
    ),
    KnownCause(
        "program-for-another-cpu",
        "bad-library",
        "The program was built for another CPU or system than this device runs.",
        "Build it with the NDK for the ABI that `getprop ro.product.cpu.abi` prints.",
        "https://github.com/linkease/docker-for-android/issues/9",
        [
            Signs(
                log=(
                    "not executable: (32|64)-bit ELF file",
                    "cannot execute binary file: Exec format error",
                    "executable's TLS segment is underaligned",
                    "only position.independent executables",
                )
            )
        ],
    ),
    KnownCause(
        "program-not-executable",
        "bad-library",
        "The shell may not run {file}: it lacks the execute permission, or is on shared storage, "
        "where nothing can run.",
        "Put it in /data/local/tmp, or in Termux's home, and run `chmod +x` on it there.",
        "https://github.com/pytorch/executorch/issues/9072",
        [Signs(log=r"sh: (?P<file>[^\s:]+): can't execute: Permission denied")],
    ),
    KnownCause(
        "program-in-app-files",
        "bad-library",
        "The app may not run {file}: from target SDK 29, Android forbids that for files that the "
        "app can write.",
        "Package it as lib/ABI/libNAME.so with extractNativeLibs, and run it from "
        "nativeLibraryDir.",
        "https://github.com/tumuyan/RealSR-NCNN-Android/issues/29",
        [Signs(log=r'Cannot run program "(?P<file>/data/(data|user)/[^"]+)".*error=13')],
    ),
    KnownCause(
        "arm-translation",
        "unsupported-instruction",
        "This x86 device runs the app's Arm code through a translator, which lacks one of its "
        "instructions.",
        "Package the libraries for x86_64 too, or test on an Arm device or an arm64 emulator.",
        "https://github.com/awxkee/avif-coder/issues/67",
        [
            Signs(frame="^ndk_translation::UndefinedInsn"),
            Signs(
                signal="SIGILL",
                module="lib(ndk_translation|houdini|native_bridge_vdso)",
                confidence="possible",
            ),
        ],
    ),
)
