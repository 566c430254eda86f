"""The known causes of failures in ExecuTorch: loading a program."""

from __future__ import annotations

from ....api import KnownCause, Signs
from ..errors import status

CAUSES = (
    KnownCause(
        "executorch-empty-path",
        "bad-model",
        "ExecuTorch was asked to open an empty path, which LlmModuleConfig's builder gives as its "
        "default dataPath in some releases.",
        "Call dataPath(null) on the builder, or update ExecuTorch. Check that the model's own "
        "path is set.",
        "https://github.com/pytorch/executorch/pull/21835",
        [
            Signs(
                log="Failed to open : No such file or directory",
                also=r"_data_loader\.cpp|Execu[Tt]orch",
            )
        ],
    ),
    KnownCause(
        "executorch-file-not-opened",
        "bad-model",
        "The model or tokenizer is not at the path that was given, or the process may not read it.",
        "Copy it to a real file in the app's own folders, and pass that absolute path.",
        "https://github.com/pytorch/executorch/issues/3799",
        [
            Signs(
                log=(
                    r"Failed to open \S+\.pt[ed]:",
                    r"_data_loader\.cpp:\d+\] Failed to open",
                    "Cannot load (model|tokenizer) path",
                    r"Cannot load [\w ]+: path (does not exist|is not a file|is not readable)",
                    r"Failed to open (model|ptd) file: \S+\.pt[ed]\b",
                    "Token embedding lookup table file not found",
                    "Failed to open tokenizer file!",
                )
            )
        ],
    ),
    KnownCause(
        "executorch-bad-program",
        "bad-model",
        "The model's .pte file is cut short or not an ExecuTorch program.",
        "Check its path, size and hash on the phone. If they are right, export it with the "
        "runtime's version.",
        "https://github.com/pytorch/executorch/blob/cff6f4dd32/runtime/executor/program.cpp#L170",
        [
            Signs(
                log=(
                    "Program identifier '.*' != expected",
                    r"File size is too small\. Expected file size",
                    r"Program data size \d+ is too small",
                    "Verification failed; data may be truncated",
                    "Program validation failed",
                    r"Reading from \S+: failed to read \d+ bytes at offset",
                    r"\+ size \d+ > file_size_",
                )
            ),
            Signs(log=status(0x23), confidence="possible"),
        ],
    ),
    KnownCause(
        "executorch-not-mapped",
        "out-of-memory",
        "A part of the model could not be mapped, as when the process has no free address range "
        "that large.",
        "Use a smaller model, and free other models first. On iOS, add the extended virtual "
        "addressing entitlement.",
        "https://github.com/pytorch/executorch/blob/cff6f4dd32/extension/data_loader/mmap_data_loader.cpp#L214",
        [Signs(log=r"Failed to map .*: mmap\(\.\.\., size=", confidence="possible")],
    ),
    KnownCause(
        "executorch-program-version",
        "bad-model",
        "The .pte file uses a form or a type that this runtime does not read, as when it was "
        "exported by another version.",
        "Export it again with the runtime's own version.",
        "https://github.com/pytorch/executorch/blob/cff6f4dd32/runtime/executor/program.cpp",
        [
            Signs(
                log=(
                    "PTE file relies on the constant_buffer path",
                    "constant_buffer path is disabled",
                    "XNNPACK Delegate Serialization Format version identifier",
                    "Vulkan Delegate Serialization Format version identifier",
                )
            ),
            Signs(
                log=(
                    "Unknown KernelTypes value",
                    "Invalid or unsupported ScalarType",
                    "Unknown data location",
                ),
                confidence="possible",
            ),
        ],
    ),
    KnownCause(
        "executorch-weights-file",
        "bad-model",
        "The program keeps its weights in a separate .ptd file, which was not given or is not its "
        "own.",
        "Pass the .ptd file that was exported with this .pte as the data path.",
        "https://github.com/pytorch/executorch/blob/cff6f4dd32/runtime/executor/tensor_parser_exec_aten.cpp",
        [
            Signs(
                log=(
                    "Cannot retrieve external tensor with fqn",
                    "external_data_map is null",
                )
            ),
            Signs(
                log=("Failed to get constant data for key", *status(0x24)), confidence="possible"
            ),
        ],
    ),
    KnownCause(
        "executorch-pool-too-small",
        "runtime-error",
        "A fixed pool of memory that was given to ExecuTorch is too small for this model, or none "
        "was given for its kernels' temporary data.",
        "Enlarge the pool, or use Module or MallocMemoryAllocator.",
        "https://github.com/pytorch/executorch/blob/cff6f4dd32/runtime/core/memory_allocator.h#L107",
        [
            Signs(
                log=(
                    r"Memory allocation failed: \d+B requested",
                    r"size_bytes \(\d+\) >= allocator size",
                    "No temp allocator provided",
                    r"Failed to allocate temp memory\. Bytes requested",
                )
            )
        ],
    ),
    KnownCause(
        "executorch-registry-full",
        "duplicate-kernel",
        "More kernels are linked in than the registry holds, as when two kernel libraries are "
        "linked.",
        "Link one kernel library, or raise MAX_KERNEL_NUM.",
        "https://github.com/pytorch/executorch/blob/cff6f4dd32/runtime/kernel/operator_registry.cpp",
        [Signs(log="kernels to be registered is larger than the limit")],
    ),
    KnownCause(
        "executorch-runtime-not-started",
        "abort",
        "ExecuTorch's platform layer was used before it was initialized.",
        "Call executorch::runtime::runtime_init() first, and link only one copy of the runtime.",
        "https://github.com/pytorch/executorch/blob/cff6f4dd32/runtime/platform/default/posix.cpp#L57",
        [Signs(log="ExecuTorch PAL must be initialized before call to")],
    ),
    KnownCause(
        "executorch-no-such-method",
        "bad-model",
        "The model has no method {method:of that name}: it was exported for another runner or "
        "mode, or the name is misspelled.",
        "Run it with the runner that belongs to its export script, or call one of the methods "
        "that method_names() lists.",
        "https://github.com/pytorch/executorch/issues/18113",
        [
            Signs(
                log=(
                    r"No method named (?P<method>'[^']+') in program",
                    r"method (?P<method>\w+) does not exist for this module",
                    r"Missing required methods \(\w+, \w+\) in the model",
                )
            )
        ],
    ),
    KnownCause(
        "executorch-operator-missing",
        "missing-kernel",
        "OperatorMissing (0x14): the model uses {operator:an operator}, which has no kernel in "
        "this build.",
        "Link the library that has it, such as the portable, quantized or custom operators, as a "
        "whole archive. A build with EXECUTORCH_ENABLE_LOGGING names the operator.",
        "https://github.com/pytorch/executorch/blob/00f160747f/runtime/core/error.h",
        [
            Signs(log=status(0x14), unless="Missing operator"),
            Signs(log=r"kernel '(?P<operator>\w+::[\w.]+)' not found", unless="Missing operator"),
            Signs(
                log=r"There are \d+ instructions don't have corresponding operator",
                unless="Missing operator",
            ),
        ],
        broad=True,
    ),
    KnownCause(
        "executorch-not-found",
        "missing-backend",
        "Status 0x20 (32) is NotFound, which a method's load gives when the model's backend is "
        "not in the app, as when the linker has dropped it.",
        "Link the backend's library with --whole-archive, or on Apple's systems with -all_load or "
        "-force_load.",
        "https://github.com/pytorch/executorch/issues/11868",
        [
            Signs(
                log=status(0x20), unless="is not registered|No method named", confidence="possible"
            )
        ],
        broad=True,
    ),
    KnownCause(
        "executorch-access-failed",
        "bad-model",
        "Status 0x22 is AccessFailed: ExecuTorch could not open or read a file, usually the model.",
        "Check its path, and that this process may read it.",
        "https://github.com/pytorch/executorch/issues/3799",
        [Signs(log=status(0x22), unless="Failed to map")],
        broad=True,
    ),
    KnownCause(
        "executorch-no-resource-fetcher",
        "runtime-error",
        "react-native-executorch was used before it was given a resource fetcher.",
        "Call initExecutorch with the Expo or the bare adapter, before any model loads.",
        "https://github.com/software-mansion/react-native-executorch/blob/81c22d5ee/packages/react-native-executorch/src/utils/ResourceFetcher.ts",
        [Signs(log="ResourceFetcher adapter is not initialized")],
    ),
    KnownCause(
        "executorch-out-of-memory",
        "out-of-memory",
        "ExecuTorch could not allocate memory for the model's weights or tensors.",
        "Use a smaller model or context, free other models first, and load with mmap.",
        "https://github.com/pytorch/executorch/blob/cff6f4dd32/runtime/core/error.h",
        [
            Signs(
                log=(
                    r"Reading from \S+ at offset \d+: .*(alloc|malloc)\w*\(.*\) failed",
                    "Failed to allocate memory for shared weights",
                )
            ),
            Signs(log=(*status(0x21), *status(0x31)), confidence="possible"),
        ],
        broad=True,
    ),
    KnownCause(
        "executorch-result-not-checked",
        "abort",
        "A failed Result was used without a check, most often that of a model or a method that "
        "did not load.",
        "Test ok() before get(), * or ->. The first ExecuTorch error before this one names the "
        "failure; check the model's path, backend and methods.",
        "https://github.com/pytorch/executorch/blob/cff6f4dd32/runtime/core/result.h",
        [
            Signs(log=r"In function CheckOk\(\), assert failed: hasValue_", confidence="possible"),
            Signs(frame="::CheckOk$", under="(et_pal|runtime)_abort$", confidence="possible"),
        ],
        broad=True,
    ),
    KnownCause(
        "executorch-download-failed",
        "bad-model",
        "react-native-executorch could not download the model or its tokenizer.",
        "Check the URL, the network and the free storage, and keep the app in the foreground "
        "until the download ends.",
        "https://github.com/software-mansion/react-native-executorch/blob/81c22d5ee/packages/react-native-executorch/src/errors/errorUtils.ts",
        [
            Signs(
                log=(
                    r"The download has been interrupted\. As a result",
                    r"Failed to fetch resource from '.*', (status|context): ",
                )
            )
        ],
    ),
    KnownCause(
        "executorch-mlock-refused",
        "runtime-error",
        "ExecuTorch could not lock the model's pages in memory, since the process may lock only a "
        "little.",
        "Load with Mmap or MmapUseMlockIgnoreErrors, not MmapUseMlock.",
        "https://github.com/meta-pytorch/executorch-examples/issues/36",
        [Signs(log=r"\(off=0x\w+\): mlock\(.*\) failed: ", unless="Ignoring mlock error")],
    ),
)
